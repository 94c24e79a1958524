//go:build !darwin

package settings

func keychainKey(string) string { return "" }
