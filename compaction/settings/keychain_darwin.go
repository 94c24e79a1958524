package settings

import (
	"os/user"

	"github.com/zalando/go-keyring"
)

// keychainKey returns the current user's password for our service, or else for save-token-jev's.
func keychainKey(suffix string) string {
	current, err := user.Current()
	if err != nil {
		return ""
	}
	for _, service := range []string{"tokenstamp", "save-token-jev"} {
		if key, err := keyring.Get(service+suffix, current.Username); err == nil {
			return key
		}
	}
	return ""
}
