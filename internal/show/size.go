package show

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/lazy"
)

// SizeForms says what ParseSize takes.
const SizeForms = "a number of tokens, such as 60000, 60k or 1.5M"

// ParseSize reads a count as Comma or Short writes it, or as plain digits.
func ParseSize(text string) (int, error) {
	match := sizePattern().FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if match == nil {
		return 0, errors.New("it must be " + SizeForms)
	}
	n, _ := strconv.ParseFloat(strings.ReplaceAll(match[1]+match[2], ",", ""), 64)
	n *= map[string]float64{"": 1, "k": 1e3, "m": 1e6}[match[3]]
	if n > math.MaxInt32 {
		return 0, errors.New("it must be at most " + Comma(math.MaxInt32))
	}
	return int(math.Round(n)), nil
}

// A fraction needs a unit, since 60.000 is sixty thousand to many.
var sizePattern = lazy.Regexp(`^(?:(\d+|\d{1,3}(?:,\d{3})+)|(\d+(?:\.\d+)?)([km]))$`)

// A SizeFlag is a flag's value that ParseSize reads.
type SizeFlag int

func (f *SizeFlag) String() string { return strconv.Itoa(int(*f)) }

// Type is what the help calls the value.
func (*SizeFlag) Type() string { return "N" }

// Set reads the value.
func (f *SizeFlag) Set(text string) error {
	n, err := ParseSize(text)
	*f = SizeFlag(n)
	return err
}
