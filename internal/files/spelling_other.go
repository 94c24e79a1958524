//go:build !darwin

package files

// storedCase has nothing to do where case matters, or where filepath.EvalSymlinks mends it, as on Windows.
func storedCase(path string) string { return path }
