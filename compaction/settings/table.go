package settings

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/redact"
)

const (
	most = math.MaxInt32
	day  = 24 * time.Hour
)

// table lists the settings, bound to the fields of s.
func (s *Settings) table() []setting {
	return []setting{
		{flag: "scorer", value: oneOf(&s.Scorer, ScorerAuto, ScorerLocal, ScorerJev), isSet: &s.scorerIsSet,
			usage: "local sends nothing; jev sends the conversation to Jev; auto does so if there is a key"},
		{flag: "timing", value: oneOf(&s.Timing, TimingAuto, TimingHost),
			usage: "auto compacts when that saves money; host only when the host would"},
		{flag: "budget", value: size(&s.Budget),
			usage: "most tokens in the output (default: what cannot be cut, and a quarter of the rest)"},
		{flag: "goal", value: words(&s.Goal),
			usage: "what to keep in mind (default: the user's newest words)"},
		{flag: "preserve-recent", value: whole(&s.PreserveRecent, 1, 0, most),
			usage: "newest messages that are never cut"},
		{flag: "keep-tool", value: names(&s.KeepTools),
			usage: "tool whose results are never cut; repeat it, or separate names by commas"},
		{flag: "keep-threshold", value: share(&s.KeepThreshold),
			usage: "score from which a result stays whole"},
		{flag: "truncate-head-chars", value: whole(&s.HeadChars, 1, 0, most),
			usage: "characters left of a cut result, with Jev and no budget"},
		{flag: "min-reduction", value: share(&s.MinReduction), isSet: &s.MinReductionIsSet,
			usage: "least share of the tokens that is worth cutting; outside hooks, only if set"},

		s.dataDirSetting(),
		{flag: "no-archive", value: switchedOn(&s.NoArchive),
			usage: "do not store what is cut; it cannot be recalled"},
		{flag: "archive-max-mb", value: whole(&s.StoreLimits.MaxBytes, files.MiB, 0, most),
			usage: "most MiB of stored text, or 0 for no limit; the data folder keeps it (at first: no limit)"},
		{flag: "archive-max-days", value: whole(&s.StoreLimits.MaxAge, day, 0, 100*365),
			usage: "days that unused text stays stored, or 0 for ever; the data folder keeps it (at first: 90)"},

		{flag: "dashboard", value: onOff(&s.Dashboard),
			usage: "whether a Codex hook starts the dashboard"},
		{flag: "dashboard-port", value: whole(&s.DashboardPort, 1, 1, math.MaxUint16),
			usage: "port of that dashboard"},

		// Before the URL, which overrides the provider's.
		{flag: "jev-provider", inherited: "JEV_PROVIDER", value: providerName(&s.provider, &s.JevURL),
			usage: "typesafe, or openrouter with OPENROUTER_API_KEY"},
		{flag: "jev-base-url", inherited: "JEV_BASE_URL", value: endpoint(&s.JevURL), isSet: &s.jevURLIsSet,
			usage: "Jev's whole endpoint; else " + typeSafeURLVariable + " gives its root"},
		{flag: "jev-model", inherited: "JEV_MODEL", value: words(&s.JevModel), isSet: &s.jevModelIsSet,
			usage: "Jev's model"},
		{flag: "max-state-tokens", value: whole(&s.MaxStateTokens, 1, 1, most),
			usage: "most tokens of history in a request to Jev"},
		{flag: "max-request-tokens", value: whole(&s.MaxRequestTokens, 1, 1, most),
			usage: "most tokens in a request to Jev"},
		{flag: "max-concurrent-requests", value: whole(&s.MaxConcurrentRequests, 1, 1, most),
			usage: "requests to Jev at once"},
		{flag: "timeout-ms", value: whole(&s.Timeout, time.Millisecond, 1, most),
			usage: "milliseconds for all requests to Jev"},
	}
}

func (s *Settings) dataDirSetting() setting {
	return setting{flag: "data-dir", value: folder(&s.DataDir),
		usage: "folder for what is cut and for the history (default: the user's data folder)"}
}

// A setting ties a flag and its variables to a field of Settings.
type setting struct {
	flag  string
	value value
	usage string
	// isSet, unless it is nil, learns that the user chose the value.
	isSet *bool
	// inherited is the variable that save-token-jev reads, if that is not SAVE_TOKEN_JEV_ and the flag's words.
	inherited string
	// kept decides if neither a flag nor a variable does.
	kept source
}

// A source is where a setting's text comes from.
type source struct{ name, text string }

func (s setting) variables() []string {
	words := strings.ToUpper(strings.ReplaceAll(s.flag, "-", "_"))
	return []string{"TOKENSTAMP_" + words, cmp.Or(s.inherited, "SAVE_TOKEN_JEV_"+words)}
}

func (s setting) addFlag(flags *pflag.FlagSet) {
	flags.AddFlag(&pflag.Flag{
		Name:        s.flag,
		Usage:       s.usage,
		Value:       &typed{s.value.text, s.value.kind, s.value.isList},
		DefValue:    s.value.text,
		NoOptDefVal: s.value.implied,
	})
}

func (s setting) load(flags *pflag.FlagSet) error {
	source, text := s.lookUp(flags)
	if source == "" {
		return nil
	}
	if !s.value.set(strings.TrimSpace(text)) {
		return fmt.Errorf("%s must be %s, not %q", source, s.value.want, redact.Text(text))
	}
	if s.isSet != nil {
		*s.isSet = true
	}
	return nil
}

// lookUp returns the flag or variable that decides, and its text. An empty variable is not set.
func (s setting) lookUp(flags *pflag.FlagSet) (source, text string) {
	if flags != nil && flags.Changed(s.flag) {
		return "--" + s.flag, flags.Lookup(s.flag).Value.String()
	}
	for _, variable := range s.variables() {
		if text := os.Getenv(variable); strings.TrimSpace(text) != "" {
			return variable, text
		}
	}
	return s.kept.name, s.kept.text
}

// typed is a flag's value as the user typed it.
type typed struct {
	text, kind string
	isList     bool
}

func (t *typed) String() string { return t.text }
func (t *typed) Type() string   { return t.kind }
func (t *typed) Set(text string) error {
	if t.isList && t.text != "" {
		text = t.text + "," + text
	}
	t.text = text
	return nil
}
