package settings

import (
	"os"
	"strings"
)

const keyVariable = "TYPESAFE_API_KEY"

// KeySource says where Jev's key is found, without giving it away. It is empty if there is no key.
func KeySource() string {
	_, source := findKey()
	return source
}

func findKey() (key, source string) {
	if key := strings.TrimSpace(os.Getenv(keyVariable)); key != "" {
		return key, keyVariable
	}
	if key := keychainKey(); key != "" {
		return key, "the macOS Keychain"
	}
	return "", ""
}
