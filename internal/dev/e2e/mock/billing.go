//go:build e2e

package mock

import (
	"crypto/sha256"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/core/tokens"
)

// ClaudeRatio is how many tokens current Claude models bill for each token of cl100k_base.
const ClaudeRatio = 1.6

// signatureBytes is how much of a signature stands for one billed token in real logs. It holds the
// thinking, which a current model bills in every later request and shows to nobody.
const signatureBytes = 3.4

// Billed returns the input tokens of a request, in any of the APIs here, to a model that bills at ClaudeRatio.
func Billed(body string) int {
	prefixes := prefixesOf(body)
	return prefixes[len(prefixes)-1].tokens
}

// A prefix is a request up to the end of one of its blocks.
type prefix struct {
	digest [sha256.Size]byte
	tokens int
	// position counts blocks as a provider does when it looks back: a run of calls, or of results, is one.
	position int
	mark     gjson.Result // the block's cache_control
}

// prefixesOf returns a request's prefixes, from the empty one to the whole.
func prefixesOf(body string) []prefix {
	request := gjson.Parse(body).Map()
	prefixes := []prefix{{digest: sha256.Sum256([]byte(request["model"].Str))}}
	lastKind := ""
	add := func(role string, block gjson.Result) {
		if strings.HasPrefix(block.Get("text").Str, billingHeader) {
			return
		}
		last, size := prefixes[len(prefixes)-1], measure(block)
		next := prefix{
			digest: sha256.Sum256(fmt.Append(nil, last.digest, role, size.digest)),
			tokens: last.tokens + size.tokens, position: last.position + 1, mark: block.Get("cache_control"),
		}
		kind := block.Get("type").Str
		if kind == lastKind && strings.HasPrefix(kind, "tool_") {
			next.position--
		}
		prefixes, lastKind = append(prefixes, next), kind
	}
	for _, field := range []string{"tools", "system", "instructions", "messages", "input"} {
		for _, item := range request[field].Array() {
			members := item.Map()
			if _, isMessage := members["role"]; !isMessage {
				add(field, item)
				continue
			}
			for _, block := range append(members["content"].Array(), members["tool_calls"].Array()...) {
				add(members["role"].Str, block)
			}
		}
	}
	return prefixes
}

type blockSize struct {
	digest [sha256.Size]byte // of what the model reads
	tokens int
}

// measured spares counting a long session's blocks again in each of its requests.
var measured sync.Map

func measure(block gjson.Result) blockSize {
	key := sha256.Sum256([]byte(block.Raw))
	if size, ok := measured.Load(key); ok {
		return size.(blockSize)
	}
	size := blockSize{sha256.Sum256([]byte(canonical(block))), int(math.Round(ClaudeRatio * float64(tokensIn(block))))}
	size.tokens = max(size.tokens, int(math.Round(float64(len(block.Get("signature").Str))/signatureBytes)))
	measured.Store(key, size)
	return size
}

// tokensIn counts the strings of a value, but for those that no model reads.
func tokensIn(value gjson.Result) int {
	if value.Type != gjson.JSON {
		return tokens.Count(value.Str)
	}
	total := 0
	for name, member := range value.ForEach {
		switch name.Str {
		case "type", "signature", "cache_control", "source":
		default:
			total += tokensIn(member)
		}
	}
	return total
}

// The rules of both providers' caches.
const (
	smallestPrefix = 1024 // tokens
	lookBack       = 20   // positions before a mark
	hourPrice      = 2    // of a write that lasts an hour
)

// A Cache is a provider's prefix cache, and the account of what the requests to it have cost.
// Prices are factors of the plain price of input.
type Cache struct {
	readPrice, writePrice float64
	lifetime              time.Duration
	// isAutomatic is OpenAI's way: every prefix is kept. Anthropic keeps those that end at a mark.
	isAutomatic bool

	mu      sync.Mutex // guards what follows
	ahead   time.Duration
	entries map[[sha256.Size]byte]entry
	account Account
}

type entry struct {
	used     time.Time
	lifetime time.Duration
}

// An Account sums up the input of some requests.
type Account struct {
	Requests, Plain, Read, Written int
	// Cost is in tokens at the plain price.
	Cost float64
}

// NewOpenAICache returns a cache that needs no marks. Charge each request to it, and put the usage in the reply.
func NewOpenAICache(readPrice, writePrice float64, lifetime time.Duration) *Cache {
	return &Cache{readPrice: readPrice, writePrice: writePrice, lifetime: lifetime, isAutomatic: true}
}

func newAnthropicCache(readPrice float64) *Cache {
	return &Cache{readPrice: readPrice, writePrice: 1.25, lifetime: 5 * time.Minute}
}

// Pause moves the cache's clock ahead. The host's clock is the test's to move.
func (c *Cache) Pause(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ahead += d
}

// Account returns the sums so far.
func (c *Cache) Account() Account {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.account
}

// Charge reads and writes the cache for a request, and enters it in the account.
func (c *Cache) Charge(body string) Usage {
	prefixes := prefixesOf(body)
	whole := len(prefixes) - 1
	if top := gjson.Get(body, "cache_control"); top.Exists() {
		prefixes[whole].mark = top
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now().Add(c.ahead)
	if c.entries == nil {
		c.entries = map[[sha256.Size]byte]entry{}
	}
	var marks []int
	for i, p := range prefixes {
		if p.tokens >= smallestPrefix && (c.isAutomatic || p.mark.Exists()) {
			marks = append(marks, i)
		}
	}

	hit := prefixes[c.longestHit(prefixes, marks, now)]
	if found, ok := c.entries[hit.digest]; ok {
		c.entries[hit.digest] = entry{now, found.lifetime}
	}
	usage, cached := Usage{CacheRead: hit.tokens}, hit.tokens
	for _, i := range marks {
		p, lifetime := prefixes[i], c.lifetime
		written := max(p.tokens-cached, 0)
		if p.mark.Get("ttl").Str == "1h" {
			lifetime = time.Hour
			usage.Writes.Hour += written
		} else {
			usage.Writes.Minutes += written
		}
		cached += written
		c.entries[p.digest] = entry{now, lifetime}
	}
	usage.CacheCreation, usage.Input = cached-hit.tokens, prefixes[whole].tokens-cached

	c.account.Requests++
	c.account.Plain += usage.Input
	c.account.Read += usage.CacheRead
	c.account.Written += usage.CacheCreation
	c.account.Cost += float64(usage.Input) + c.readPrice*float64(usage.CacheRead) +
		c.writePrice*float64(usage.Writes.Minutes) + hourPrice*float64(usage.Writes.Hour)
	return usage
}

// longestHit returns the index of the longest prefix that is cached and within reach of a mark, or 0.
func (c *Cache) longestHit(prefixes []prefix, marks []int, now time.Time) int {
	hit := 0
	for _, mark := range marks {
		for i := mark; i > hit && prefixes[mark].position-prefixes[i].position < lookBack; i-- {
			if found, ok := c.entries[prefixes[i].digest]; ok && now.Sub(found.used) < found.lifetime {
				hit = i
			}
		}
	}
	return hit
}
