package usage

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natefinch/atomic"

	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// cacheFormat changes whenever the same log would give another digest.
const cacheFormat = 1

// CacheFile returns where the user's digests are kept, or "" if there is no such place.
func CacheFile() string {
	folder, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(folder, "tokenstamp", "usage")
}

// A cache has digests by the path of their log. It only saves time, so
// one that is damaged, from another release or not writable is no error.
type cache map[string]*digest

func cacheHeader(body []byte) string {
	return fmt.Sprintf("tokenstamp %s usage cache %d %08x", show.Version, cacheFormat, crc32.ChecksumIEEE(body))
}

func readCache(path string) cache {
	data, _ := os.ReadFile(path)
	header, body, _ := bytes.Cut(data, []byte("\n"))
	var digests []*digest
	if string(header) != cacheHeader(body) || gob.NewDecoder(bytes.NewReader(body)).Decode(&digests) != nil {
		return cache{}
	}
	c := cache{}
	for _, d := range digests {
		c[d.Path] = d
	}
	return c
}

// forgetDeleted drops the digests of logs that are gone, and reports whether there were any.
func (c cache) forgetDeleted(found map[string]bool) bool {
	before := len(c)
	maps.DeleteFunc(c, func(path string, _ *digest) bool {
		if found[path] {
			return false
		}
		_, err := os.Stat(path)
		return err != nil
	})
	return len(c) < before
}

func (c cache) write(path string) {
	var body bytes.Buffer
	if path == "" || gob.NewEncoder(&body).Encode(slices.Collect(maps.Values(c))) != nil {
		return
	}
	if os.MkdirAll(filepath.Dir(path), datadir.FolderMode) == nil {
		_ = atomic.WriteFile(path, io.MultiReader(strings.NewReader(cacheHeader(body.Bytes())+"\n"), &body))
	}
}
