//go:build !darwin

package settings

func keychainKey() string { return "" }
