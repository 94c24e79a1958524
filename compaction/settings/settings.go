// Package settings reads the settings of the history commands and hooks. For each, a flag wins over
// its TOKENSTAMP_ variable, and that over its SAVE_TOKEN_JEV_ variable. docs/configuration.md lists them.
package settings

import (
	"context"
	"os"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/compaction/jev"
	"github.com/tokenstamp/tokenstamp/compaction/local"
	"github.com/tokenstamp/tokenstamp/compaction/store"
)

// The values of Settings.Scorer.
const (
	ScorerAuto  = "auto"
	ScorerLocal = "local"
	ScorerJev   = "jev"
)

// The values of Settings.Timing.
const (
	TimingAuto = "auto" // the plugin chooses its moments
	TimingHost = "host"
)

// Settings are all in range.
type Settings struct {
	Scorer         string
	scorerIsSet    bool
	Timing         string
	Budget         int // 0 leaves it to the compaction, or to a host's window
	Goal           string
	KeepThreshold  float64
	PreserveRecent int
	HeadChars      int
	KeepTools      string // names, separated by commas

	MinReduction float64
	// MinReductionIsSet tells a minimum that the user chose from the default.
	MinReductionIsSet bool

	DataDir     string // absolute
	NoArchive   bool
	StoreLimits store.Limits

	Dashboard     bool
	DashboardPort int

	provider              provider
	JevURL                string
	jevURLIsSet           bool
	JevModel              string
	jevModelIsSet         bool
	MaxStateTokens        int
	MaxRequestTokens      int
	MaxConcurrentRequests int
	Timeout               time.Duration // for Jev
	jevWasAsked           atomic.Bool
}

func defaults() *Settings {
	options, scorer := compaction.DefaultOptions(nil), jev.New(nil)
	return &Settings{
		Scorer:                ScorerLocal,
		Timing:                TimingAuto,
		KeepThreshold:         options.KeepThreshold,
		PreserveRecent:        options.PreserveRecent,
		HeadChars:             options.HeadChars,
		MinReduction:          0.15,
		StoreLimits:           store.DefaultLimits(),
		Dashboard:             true,
		DashboardPort:         43127,
		provider:              providers[0],
		JevURL:                providers[0].url,
		JevModel:              jev.DefaultModel,
		MaxStateTokens:        scorer.MaxStateTokens,
		MaxRequestTokens:      scorer.MaxRequestTokens,
		MaxConcurrentRequests: scorer.MaxConcurrentRequests,
		Timeout:               scorer.Timeout,
	}
}

// AddFlags adds a flag for every setting. Their values are checked by Load, so that a hook can fail open.
func AddFlags(flags *pflag.FlagSet) {
	for _, setting := range defaults().table() {
		setting.addFlag(flags)
	}
}

// AddDataDirFlag adds --data-dir alone, for a command that calls DataDir.
func AddDataDirFlag(flags *pflag.FlagSet) {
	defaults().dataDirSetting().addFlag(flags)
}

// Load reads every setting. An error names the flag or variable at fault.
// Flags may lack some or all of ours, or be nil.
func Load(flags *pflag.FlagSet) (*Settings, error) { return LoadFor("", flags) }

// LoadFor is Load for a host's hook, where what "install" has kept stands in for the defaults.
func LoadFor(host string, flags *pflag.FlagSet) (*Settings, error) {
	folder, _ := os.UserConfigDir() // without a home, nothing can have been kept
	kept, err := ReadKept(folder, host)
	if err != nil {
		return nil, err
	}
	s, sources := defaults(), kept.sources()
	for _, setting := range s.table() {
		setting.kept = sources[setting.flag]
		if err := setting.load(flags); err != nil {
			return nil, err
		}
	}
	if err := s.followTypeSafe(); err != nil {
		return nil, err
	}
	// Without an archive, a compaction needs no home folder.
	if err := s.findDataDir(); err != nil && !s.NoArchive {
		return nil, err
	}
	return s, nil
}

// DataDir returns the data folder, whatever is wrong with the other settings.
func DataDir(flags *pflag.FlagSet) (string, error) {
	s := defaults()
	if err := s.dataDirSetting().load(flags); err != nil {
		return "", err
	}
	err := s.findDataDir()
	return s.DataDir, err
}

func (s *Settings) findDataDir() (err error) {
	if s.DataDir == "" {
		s.DataDir, err = datadir.Default()
	}
	return err
}

// DataDirVariables returns the environment variables that decide where the data folder is.
// A host that filters the environment of the recall tool has to pass them on.
func DataDirVariables() []string {
	return append(defaults().dataDirSetting().variables(), datadir.Variables()...)
}

// Archive returns the store, recording an origin with what is put there. It is nil if nothing is to be stored.
func (s *Settings) Archive(origin store.Origin) compaction.Archive {
	if s.NoArchive {
		return nil
	}
	return store.New(s.DataDir, s.StoreLimits).For(origin)
}

// Options is OptionsFor the project of the working folder, and no session.
func (s *Settings) Options() compaction.Options {
	return s.OptionsFor(store.Origin{Project: "."})
}

// OptionsFor returns the options of a compaction, with its scorer, fallback and archive.
// A missing key is no error here, since there may be nothing to score.
func (s *Settings) OptionsFor(origin store.Origin) compaction.Options {
	options := compaction.Options{
		Scorer:         local.Scorer{},
		Archive:        s.Archive(origin),
		Budget:         s.Budget,
		Goal:           s.Goal,
		KeepThreshold:  s.KeepThreshold,
		PreserveRecent: s.PreserveRecent,
		HeadChars:      s.HeadChars,
		KeepTools:      s.KeepTools,
	}
	if s.Scorer == ScorerLocal {
		return options
	}
	key, _ := s.provider.findKey()
	if s.Scorer == ScorerJev {
		options.Scorer = s.jevScorer(key)
	} else if key != "" {
		options.Scorer, options.Fallback = s.jevScorer(key), local.Scorer{}
	}
	return options
}

func (s *Settings) jevScorer(key string) *jev.Scorer {
	client := &jev.Client{Key: key, URL: s.JevURL, Model: s.JevModel}
	transport := jev.TransportFunc(func(ctx context.Context, request jev.Request) (map[string]float64, error) {
		s.jevWasAsked.Store(true)
		return client.Ask(ctx, request)
	})
	if key == "" {
		transport = s.provider.askWithoutKey
	}
	return &jev.Scorer{
		Transport:             transport,
		MaxStateTokens:        s.MaxStateTokens,
		MaxRequestTokens:      s.MaxRequestTokens,
		MaxConcurrentRequests: s.MaxConcurrentRequests,
		Timeout:               s.Timeout,
	}
}
