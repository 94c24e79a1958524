package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

// Kept has the settings that "install" was given for one host's hooks. They are in the user's own
// folder, and never in a project, so that no repository can choose Jev for anyone.
type Kept struct {
	Path string `json:"-"` // empty if the user has no such folder
	// Scopes has the values by the names of their flags, under the folder of a project or, for all projects, under "".
	Scopes map[string]map[string]string `json:"scopes"`
}

// ReadKept returns what is kept for a host in the user's folder of configuration. It is empty if there is no file, folder or host.
func ReadKept(folder, host string) (Kept, error) {
	if folder == "" || host == "" {
		return Kept{}, nil
	}
	k := Kept{Path: filepath.Join(folder, "tokenstamp", host+".json")}
	data, err := files.ReadDecoded(k.Path, files.MiB)
	if err == nil {
		err = json.Unmarshal(data, &k)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Kept{Path: k.Path}, fmt.Errorf("%s cannot be read: %w; delete it and install again", k.Path, files.Cause(err))
	}
	return k, nil
}

// For returns the values that hold in a folder. Those of the nearest project win.
func (k Kept) For(folder string) map[string]string {
	values := map[string]string{}
	for _, scope := range slices.Sorted(maps.Keys(k.Scopes)) {
		if scope == "" || files.Within(scope, folder) {
			maps.Copy(values, k.Scopes[scope])
		}
	}
	return values
}

// Set adds some values to a scope. What an earlier install kept of the others stays.
func (k *Kept) Set(scope string, values map[string]string) {
	if len(values) == 0 {
		return
	}
	if k.Scopes == nil {
		k.Scopes = map[string]map[string]string{}
	}
	merged := map[string]string{}
	maps.Copy(merged, k.Scopes[scope])
	maps.Copy(merged, values)
	k.Scopes[scope] = merged
}

// Clear removes a scope, and reports whether there was one.
func (k *Kept) Clear(scope string) bool {
	_, had := k.Scopes[scope]
	delete(k.Scopes, scope)
	return had
}

// File returns the content of the file, which is empty if nothing is kept.
func (k Kept) File() []byte {
	if len(k.Scopes) == 0 {
		return nil
	}
	data, _ := json.MarshalIndent(k, "", "  ") // strings always encode
	return append(data, '\n')
}

// sources returns the values that hold in the working folder, which is where a host starts its hooks.
func (k Kept) sources() map[string]source {
	sources := map[string]source{}
	if len(k.Scopes) == 0 {
		return sources
	}
	here, _ := files.Resolve(".") // without it, only those for all projects hold
	for flag, text := range k.For(here) {
		if slices.Contains(keptFlags, flag) {
			sources[flag] = source{name: flag + " in " + k.Path, text: text}
		}
	}
	return sources
}

// keptFlags are the settings that "install" takes.
var keptFlags = []string{"timing", "scorer"}

// AddKeptFlags adds the flags that KeptFlags reads.
func AddKeptFlags(flags *pflag.FlagSet) {
	for _, setting := range defaults().table() {
		if slices.Contains(keptFlags, setting.flag) {
			setting.addFlag(flags)
		}
	}
}

// KeptFlags checks and returns those of the flags that were given.
func KeptFlags(flags *pflag.FlagSet) (map[string]string, error) {
	values := map[string]string{}
	for _, setting := range defaults().table() {
		if !slices.Contains(keptFlags, setting.flag) || !flags.Changed(setting.flag) {
			continue
		}
		if err := setting.load(flags); err != nil {
			return nil, err
		}
		values[setting.flag] = strings.ToLower(strings.TrimSpace(flags.Lookup(setting.flag).Value.String()))
	}
	return values, nil
}
