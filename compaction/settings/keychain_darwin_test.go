package settings

import (
	"os"
	"os/user"
	"testing"

	"github.com/zalando/go-keyring"
)

// TestMain keeps every test away from the real Keychain.
func TestMain(m *testing.M) {
	keyring.MockInit()
	os.Exit(m.Run())
}

func TestKeychain(t *testing.T) {
	t.Cleanup(keyring.MockInit)
	current, err := user.Current()
	if err != nil {
		t.Skip(err)
	}
	for _, service := range []string{"save-token-jev", "tokenstamp"} {
		if err := keyring.Set(service, current.Username, "key of "+service); err != nil {
			t.Fatal(err)
		}
		if key, _ := mustLoad(t, "").provider.findKey(); key != "key of "+service {
			t.Errorf("the key is %q, want that of %s", key, service)
		}
	}
}
