package settings

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction/jev"
	"github.com/tokenstamp/tokenstamp/internal/redact"
)

// A provider serves Jev. Each has its own key, which no other is sent.
type provider struct {
	name, url      string
	keyVariable    string
	keychainSuffix string // after the name of a Keychain service
}

// The first provider is the default. A key alone never selects another: OPENROUTER_API_KEY
// is often set for other programs, and that is no consent to send a transcript there.
var providers = []provider{
	{"typesafe", jev.DefaultURL, "TYPESAFE_API_KEY", ""},
	{"openrouter", "https://openrouter.ai/api/v1/systemone", "OPENROUTER_API_KEY", "-openrouter"},
}

// providerName also sets the URL to the provider's own.
func providerName(field *provider, url *string) value {
	return value{kind: "NAME", text: field.name, want: "typesafe or openrouter", set: func(text string) bool {
		for _, p := range providers {
			if strings.EqualFold(text, p.name) {
				*field, *url = p, p.url
				return true
			}
		}
		return false
	}}
}

// KeySource says where Jev's key is found, without giving it away. It is empty if there is no key.
func (s *Settings) KeySource() string {
	_, source := s.provider.findKey()
	return source
}

func (p provider) findKey() (key, source string) {
	if key := strings.TrimSpace(os.Getenv(p.keyVariable)); key != "" {
		return key, p.keyVariable
	}
	if key := keychainKey(p.keychainSuffix); key != "" {
		return key, "the macOS Keychain"
	}
	return "", ""
}

// askWithoutKey is a transport that fails, and says how to mend that.
func (p provider) askWithoutKey(context.Context, jev.Request) (map[string]float64, error) {
	return nil, fmt.Errorf("no key: set %s, or use the local scorer", p.keyVariable)
}

// JevNotice is said of each compaction for which Jev was asked.
const JevNotice = "Jev was sent the conversation, to rank the old results"

// JevWasAsked reports whether a scorer of these settings has sent a request.
func (s *Settings) JevWasAsked() bool { return s.jevWasAsked.Load() }

// UnusedKey tells someone who has a key for Jev, and has not chosen a scorer, how to use it. Otherwise it is empty.
// Step is how to choose one here, such as "add --scorer auto".
func (s *Settings) UnusedKey(step string) string {
	if s.scorerIsSet || strings.TrimSpace(os.Getenv(s.provider.keyVariable)) == "" {
		return ""
	}
	return fmt.Sprintf("%s is set and not used, so nothing leaves this machine. To have Jev rank old results, %s", s.provider.keyVariable, step)
}

// TypeSafe's own clients read these beside TYPESAFE_API_KEY.
const (
	typeSafeURLVariable   = "TYPESAFE_BASE_URL"
	typeSafeModelVariable = "TYPESAFE_DEFAULT_MODEL"
	// typeSafePath is what they add to the URL.
	typeSafePath = "/v1/systemone"
)

// followTypeSafe applies TypeSafe's variables where none of our settings decides. Whoever
// points its clients at a gateway has that gateway's key set, which must go nowhere else.
func (s *Settings) followTypeSafe() error {
	if s.provider != providers[0] || s.Scorer == ScorerLocal {
		return nil
	}
	if model := strings.TrimSpace(os.Getenv(typeSafeModelVariable)); model != "" && !s.jevModelIsSet {
		s.JevModel = model
	}
	root := strings.TrimSpace(os.Getenv(typeSafeURLVariable))
	if root == "" || s.jevURLIsSet {
		return nil
	}
	if value := endpoint(&s.JevURL); !value.set(root) {
		return fmt.Errorf("%s must be %s, not %q", typeSafeURLVariable, value.want, redact.Text(root))
	}
	u, err := url.Parse(root)
	if err == nil {
		u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), typeSafePath) + typeSafePath
		s.JevURL = u.String()
	}
	return err
}
