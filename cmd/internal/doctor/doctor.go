// Package doctor checks a setup. It makes no network call, asks a host only for its version, and leaves no file behind.
package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/compaction/runs"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
	"github.com/tokenstamp/tokenstamp/compaction/store"
	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/redact"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// A Report is what Examine found. A string is empty if its value could not be found out.
type Report struct {
	Version   string `json:"version"`
	Tokenizer string `json:"tokenizer"` // the encoding, if it passed its check
	Config    string `json:"config"`    // the path of the project's configuration
	DataDir   string `json:"dataDir"`
	Store     *Store `json:"store"`     // nil if it cannot be read
	Scorer    string `json:"scorer"`    // the one that is asked first
	KeySource string `json:"keySource"` // never the key
	// UnusedKey says how to choose Jev, to someone who has a key and has not chosen a scorer.
	UnusedKey string `json:"unusedKey,omitempty"`

	// These three are as save-token-jev prints them.
	APIKey  string `json:"apiKey"`
	Model   string `json:"model"`
	BaseURL string `json:"baseUrl"`

	Hosts    map[string]Host   `json:"hosts"`
	Problems []install.Problem `json:"problems"` // the hosts' too
}

// A Store says how much can be recalled.
type Store struct {
	limits store.Limits

	Texts int   `json:"texts"`
	Bytes int64 `json:"bytes"` // on disk
}

// A Host is how an agent is connected, and how that last went.
type Host struct {
	install.Status
	ChoosesMoments bool `json:"choosesMoments"`
	// Scorer is the one that this host's hooks ask first, which "install" can set.
	Scorer  string `json:"scorer,omitempty"`
	LastRun *Run   `json:"lastRun"`
}

// A Run is a compaction that a host reported.
type Run struct {
	At       time.Time `json:"at"`
	Fallback string    `json:"fallback"` // why the host was left to itself, if it was
	// HandedOver says that the work was then stored, and some of it added to the host's summary.
	HandedOver bool `json:"handedOver"`
	// Skipped says that the plugin had chosen the moment, so that the fallback was to do nothing.
	Skipped bool     `json:"skipped"`
	Notes   []string `json:"notes"`
}

// Examine checks everything, whatever it finds on the way. Flags are those of package settings.
func Examine(target install.Target, flags *pflag.FlagSet) *Report {
	r := &Report{Version: show.Version, Hosts: map[string]Host{}, Problems: []install.Problem{}}
	r.checkTokenizer()
	r.checkConfig(target.Project)
	s, err := settings.Load(flags)
	r.checkDataDir(flags, s)
	if err != nil {
		r.problem(err.Error(), badSettingFix)
	} else {
		r.checkScorer(s)
	}
	r.checkHosts(target, flags)
	return r
}

const badSettingFix = "correct that setting; until then hooks fall back"

// problem enters a problem once, though each host may run into it.
func (r *Report) problem(what, fix string) {
	if problem := (install.Problem{What: what, Fix: fix}); !slices.Contains(r.Problems, problem) {
		r.Problems = append(r.Problems, problem)
	}
}

func (r *Report) checkTokenizer() {
	if err := tokens.Verify(); err != nil {
		r.problem("the tokenizer is broken: "+err.Error(), "install tokenstamp again")
		return
	}
	r.Tokenizer = tokens.Encoding
}

func (r *Report) checkConfig(dir string) {
	root := catalog.FindRoot(dir)
	path := filepath.Join(root, catalog.ConfigName)
	if _, err := os.Lstat(path); err != nil {
		return
	}
	r.Config = path
	for _, fault := range catalog.Open(root).ConfigErrors {
		r.problem(fault.Error(), "mend that line of "+path)
	}
}

// checkDataDir needs no settings, which are nil if one is wrong.
func (r *Report) checkDataDir(flags *pflag.FlagSet, s *settings.Settings) {
	dir, err := settings.DataDir(flags)
	if err != nil {
		return // Examine reports it, with the other settings
	}
	r.DataDir = dir
	if err := probe(dir); err != nil {
		r.problem(fmt.Sprintf("nothing can be stored in %s, so hooks fall back: %v", dir, files.Cause(err)),
			"make that folder writable, or set TOKENSTAMP_DATA_DIR to another")
	} else if err := datadir.Check(dir); err != nil {
		r.problem(err.Error(), "do that, or set TOKENSTAMP_DATA_DIR to another folder")
	} else {
		r.checkStore(dir, s)
	}
}

// checkStore removes what has expired, and reads every stored text.
func (r *Report) checkStore(dir string, s *settings.Settings) {
	if s != nil {
		store.New(dir, s.StoreLimits).Expire()
	}
	found, err := store.New(dir, store.DefaultLimits()).Check()
	if err != nil {
		r.problem("the store cannot be read: "+err.Error(), "make that file readable")
		return
	}
	r.Store = &Store{Texts: found.Texts, Bytes: found.Bytes, limits: found.Limits}
	for _, damage := range found.Problems {
		r.problem(damage.What, damage.Fix)
	}
}

// probe writes a byte in dir or, if that is yet to be made, in the folder that would hold it.
func probe(dir string) error {
	f, err := os.CreateTemp(dir, ".tokenstamp-doctor-*")
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		return probe(parent)
	} else if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	defer f.Close()
	_, err = f.WriteString("\n")
	return err
}

func (r *Report) checkScorer(s *settings.Settings) {
	r.Model, r.BaseURL = s.JevModel, redact.Text(s.JevURL)
	r.KeySource, r.APIKey = s.KeySource(), "configured"
	r.UnusedKey = s.UnusedKey("run `tokenstamp install --scorer auto`")
	if r.KeySource == "" {
		r.APIKey = "missing"
	}
	r.Scorer = r.firstScorer(s)
}

// firstScorer returns the scorer that is asked first, and reports one that cannot work.
func (r *Report) firstScorer(s *settings.Settings) string {
	switch {
	case s.Scorer == settings.ScorerJev && s.KeySource() == "":
		r.problem("the scorer is jev and there is no key, so hooks fall back",
			"set TYPESAFE_API_KEY (for OpenRouter, OPENROUTER_API_KEY), or choose the scorer auto")
	case s.Scorer == settings.ScorerAuto && s.KeySource() == "":
		return settings.ScorerLocal
	case s.Scorer == settings.ScorerAuto:
		return settings.ScorerJev
	}
	return s.Scorer
}

func (r *Report) checkHosts(target install.Target, flags *pflag.FlagSet) {
	for _, h := range hosts.All() {
		found := Host{Status: h.Inspect(target), LastRun: r.lastRun(h.Name)}
		r.Problems = append(r.Problems, found.Problems...)
		if found.Installed {
			r.checkHookSettings(h, &found, flags)
		}
		r.Hosts[h.Name] = found
	}
}

func (r *Report) checkHookSettings(h host.Host, found *Host, flags *pflag.FlagSet) {
	s, err := settings.LoadFor(h.Name, flags)
	if err != nil {
		r.problem(err.Error(), badSettingFix)
		return
	}
	found.Scorer = r.firstScorer(s)
	if s.UnusedKey("") == "" {
		r.UnusedKey = "" // the user has made their choice
	}
	if !h.AddsToSummary {
		found.TimingOff = cmp.Or(h.TimingOff(s, found.Version), found.TimingOff)
		found.ChoosesMoments = found.TimingOff == "" && len(found.Problems) == 0 // it may be disabled, or too old to
	}
}

func (r *Report) lastRun(host string) *Run {
	if r.DataDir == "" {
		return nil
	}
	record, found := runs.Last(r.DataDir, host)
	if !found {
		return nil
	}
	return &Run{
		At: record.CreatedAt, Fallback: record.Fallback, HandedOver: record.HandedOver, Skipped: record.Skipped(),
		Notes: append([]string{}, record.Notes...),
	}
}
