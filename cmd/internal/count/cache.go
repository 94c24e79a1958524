package count

import (
	"errors"
	"os"
	"path/filepath"
)

// TiktokenCache returns the folder in which skill-token-count's scripts expect the vocabulary.
func TiktokenCache() (string, error) {
	folder, isSet := os.LookupEnv("TIKTOKEN_CACHE_DIR")
	if !isSet {
		home, err := os.UserHomeDir()
		return filepath.Join(home, ".cache", "apache-magpie", "tiktoken"), err
	}
	if folder == "" {
		return "", errors.New("TIKTOKEN_CACHE_DIR is empty, which switches the cache off; unset it or name a folder")
	}
	return folder, nil
}
