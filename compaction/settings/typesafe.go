package settings

import (
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tokenstamp/tokenstamp/internal/redact"
)

// TypeSafe's own clients read these beside TYPESAFE_API_KEY.
const (
	typeSafeURLVariable   = "TYPESAFE_BASE_URL"
	typeSafeModelVariable = "TYPESAFE_DEFAULT_MODEL"
	// typeSafePath is what they add to the URL.
	typeSafePath = "/v1/systemone"
)

// followTypeSafe applies TypeSafe's variables where none of our settings decides. Whoever
// points its clients at a gateway has that gateway's key set, which must go nowhere else.
func (s *Settings) followTypeSafe(flags *pflag.FlagSet) error {
	if s.provider != providers[0] || s.Scorer == ScorerLocal {
		return nil
	}
	if model := strings.TrimSpace(os.Getenv(typeSafeModelVariable)); model != "" && !s.jevModelSetting().isSet(flags) {
		s.JevModel = model
	}
	root := strings.TrimSpace(os.Getenv(typeSafeURLVariable))
	if root == "" || s.jevURLSetting().isSet(flags) {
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
