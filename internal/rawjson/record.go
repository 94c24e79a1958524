package rawjson

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// A Record is a line of a log. The pass that checks it also notes where its members are, two levels
// deep. Most of a log is long strings that nobody wants, and so they are passed over only once.
type Record struct {
	gjson.Result
	data    []byte
	unread  []string
	members [2][]placed // the record's own, and theirs
}

type placed struct {
	name       string
	start, end int
	from, to   int // its own members, among those of the second level
}

// Member returns a member of the record, or with a second name a member of that. The Str of a string is decoded as by Text.
func (r *Record) Member(names ...string) gjson.Result {
	var found *placed
	members := r.members[0]
	for _, name := range names {
		i := 0
		for i < len(members) && members[i].name != name {
			i++
		}
		if i == len(members) {
			return gjson.Result{}
		}
		found = &members[i]
		members = r.members[1][found.from:found.to]
	}
	raw := r.Raw[found.start:found.end]
	if raw[0] == '"' {
		return gjson.Result{Type: gjson.String, Raw: raw, Str: unquote(raw)}
	}
	return gjson.Parse(raw)
}

func unquote(raw string) string {
	if len(raw) > 1 && strings.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1]
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(raw)), raw) // a lone surrogate becomes U+FFFD
	return View(text)
}

// scan makes r the record in data, which has no space around it. Unread members aside, it accepts all that explain finds no fault in.
func (r *Record) scan(data []byte) bool {
	r.Result, r.data, r.members = gjson.Result{Raw: View(data)}, data, [2][]placed{r.members[0][:0], r.members[1][:0]}
	if r.skipValue(0, 0, true) != len(data) || !utf8.Valid(data) {
		return false
	}
	r.Result = Parse(data)
	return true
}

// Each method that follows takes the offset where something begins, and returns the offset after it, or broken.
const broken = -1

func (r *Record) skipValue(at, depth int, isNoted bool) int {
	switch c := r.byteAt(at); c {
	case '"':
		return r.skipString(at)
	case '{', '[':
		if depth == maxDepth {
			return broken
		}
		return r.skipContainer(at, depth, isNoted && c == '{' && depth < 2)
	}
	for _, word := range [...]string{"null", "true", "false"} {
		if strings.HasPrefix(r.Raw[at:], word) {
			return at + len(word)
		}
	}
	return r.skipNumber(at)
}

func (r *Record) skipContainer(at, depth int, isNoted bool) int {
	closer := r.data[at] + 2 // both closers are two after their opener
	at = r.skipSpace(at + 1)
	if r.byteAt(at) == closer {
		return at + 1
	}
	for {
		if closer == '}' {
			at = r.skipMember(at, depth, isNoted)
		} else {
			at = r.skipValue(at, depth+1, false)
		}
		if at == broken {
			return broken
		}
		at = r.skipSpace(at)
		switch r.byteAt(at) {
		case closer:
			return at + 1
		case ',':
			at = r.skipSpace(at + 1)
		default:
			return broken
		}
	}
}

func (r *Record) skipMember(at, depth int, isNoted bool) int {
	if r.byteAt(at) != '"' {
		return broken
	}
	nameEnd := r.skipString(at)
	if nameEnd == broken {
		return broken
	}
	colon := r.skipSpace(nameEnd)
	if r.byteAt(colon) != ':' {
		return broken
	}
	start := r.skipSpace(colon + 1)
	if !isNoted {
		return r.skipValue(start, depth+1, false)
	}
	m := placed{name: unquote(r.Raw[at:nameEnd]), start: start, from: len(r.members[1])}
	if depth == 0 && slices.Contains(r.unread, m.name) {
		return valueEnd(r.Raw, start)
	}
	m.end = r.skipValue(start, depth+1, true)
	m.to = len(r.members[1])
	r.members[depth] = append(r.members[depth], m)
	return m.end
}

// skipString looks at eight bytes at a time for the next quote, backslash or control character.
func (r *Record) skipString(at int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	data := r.data
	for at++; at < len(data); {
		for at+8 <= len(data) {
			// Subtracting n from a byte under n sets its high bit. With bit 1 flipped, a quote is the byte after the control characters.
			word := binary.LittleEndian.Uint64(data[at:])
			found := (((word ^ 2*ones) - 0x21*ones) | ((word ^ '\\'*ones) - ones)) &^ word & highs
			if found != 0 {
				at += bits.TrailingZeros64(found) / 8
				break
			}
			at += 8
		}
		switch c := r.byteAt(at); {
		case c == '"':
			return at + 1
		case c < ' ':
			return broken
		case c != '\\':
			at++
		case isShortEscape[r.byteAt(at+1)]:
			at += len(`\n`)
		case r.byteAt(at+1) == 'u' && at+6 <= len(data) && isHex(r.Raw[at+2:at+6]):
			at += len(`\u0000`)
		default:
			return broken
		}
	}
	return broken
}

var isShortEscape = [256]bool{'"': true, '\\': true, '/': true, 'b': true, 'f': true, 'n': true, 'r': true, 't': true}

func isHex(digits string) bool {
	_, err := strconv.ParseUint(digits, 16, 16)
	return err == nil
}

func (r *Record) skipNumber(at int) int {
	if r.byteAt(at) == '-' {
		at++
	}
	if r.byteAt(at) == '0' {
		at++
	} else {
		at = r.skipDigits(at)
	}
	if r.byteAt(at) == '.' {
		at = r.skipDigits(at + 1)
	}
	if c := r.byteAt(at); c != 'e' && c != 'E' {
		return at
	}
	if c := r.byteAt(at + 1); c == '+' || c == '-' {
		at++
	}
	return r.skipDigits(at + 1)
}

func (r *Record) skipDigits(start int) int {
	at := start
	for r.byteAt(at)-'0' < 10 {
		at++
	}
	if at == start {
		return broken
	}
	return at
}

func (r *Record) skipSpace(at int) int {
	for c := r.byteAt(at); c <= ' ' && (c == ' ' || c == '\t' || c == '\r' || c == '\n'); c = r.byteAt(at) {
		at++
	}
	return at
}

// byteAt returns 0 outside the record.
func (r *Record) byteAt(at int) byte {
	if uint(at) < uint(len(r.data)) {
		return r.data[at]
	}
	return 0
}
