package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

// Kept has the settings that "install" was given for one host's hooks. They are in the user's own folder, and
// never in a project, so that no repository can choose Jev for anyone. The file is a JSON object of flags' names.
type Kept struct {
	Path   string // empty if the user has no such folder
	Values map[string]string
}

// ReadKept returns what is kept for a host. It is empty if there is no file, or no host.
func ReadKept(host string) (Kept, error) {
	k := Kept{Values: map[string]string{}}
	folder, err := os.UserConfigDir()
	if host == "" || err != nil {
		return k, nil //nolint:nilerr // without a home, nothing can have been kept
	}
	k.Path = filepath.Join(folder, "tokenstamp", host+".json")
	data, err := files.ReadDecoded(k.Path, files.MiB)
	if errors.Is(err, fs.ErrNotExist) {
		return k, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &k.Values)
	}
	if err != nil {
		return Kept{Path: k.Path, Values: map[string]string{}}, fmt.Errorf("%s cannot be read: %w; delete it and install again", k.Path, files.Cause(err))
	}
	return k, nil
}

func (k Kept) source(flag string) source {
	text, ok := k.Values[flag]
	if !ok {
		return source{}
	}
	return source{name: flag + " in " + k.Path, text: text}
}

// keptFlags are the settings that "install" takes.
var keptFlags = []string{"timing", "scorer"}

// AddKeptFlags adds the flags that Enter reads.
func AddKeptFlags(flags *pflag.FlagSet) {
	for _, setting := range defaults().table() {
		if slices.Contains(keptFlags, setting.flag) {
			setting.addFlag(flags)
		}
	}
}

// Enter checks and keeps the flags that were given. What an earlier install kept of the others stays.
func (k *Kept) Enter(flags *pflag.FlagSet) error {
	for _, setting := range defaults().table() {
		if !slices.Contains(keptFlags, setting.flag) || !flags.Changed(setting.flag) {
			continue
		}
		if err := setting.load(flags); err != nil {
			return err
		}
		if k.Path == "" {
			return fmt.Errorf("--%s cannot be kept, since there is no home folder", setting.flag)
		}
		if k.Values == nil {
			k.Values = map[string]string{}
		}
		k.Values[setting.flag] = strings.ToLower(strings.TrimSpace(flags.Lookup(setting.flag).Value.String()))
	}
	return nil
}
