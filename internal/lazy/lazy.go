// Package lazy puts off work that most commands never need.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles a pattern when it is first used, so that no command pays for it as it starts.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
