package window

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

var opus = ModelNamed("claude-opus-5-5")

func moment(size Billed) Moment {
	return Moment{Model: "claude-opus-5-5", Rate: opus.Rate, Size: size, Prices: opus.Prices, AtPrompt: true}
}

// requestsUntilDue repeats a moment, in a session that began small. It returns 0 if no compaction comes due.
func requestsUntilDue(now Moment) int {
	var m Meter
	m.Due(moment(30_000))
	for n := 1; n <= 1000; n++ {
		if m.Due(now) != "" {
			return n
		}
	}
	return 0
}

func TestAShortSessionIsNeverTouched(t *testing.T) {
	now := moment(70_000)
	now.Idle = 24 * time.Hour
	if n := requestsUntilDue(now); n != 0 {
		t.Errorf("due at request %d", n)
	}
}

func TestAColdCacheIsUsedAtOnce(t *testing.T) {
	for want, change := range map[Reason]func(*Moment){
		"":          func(now *Moment) { now.Idle = 4 * time.Minute },
		AfterPause:  func(now *Moment) { now.Idle = 6 * time.Minute },
		OnResume:    func(now *Moment) { now.Cold = OnResume },
		NearlyFull:  func(now *Moment) { now.Limit = 210_000 },
		ModelChange: func(now *Moment) { now.Model = "claude-sonnet-5-5" },
	} {
		var m Meter
		m.Due(moment(30_000))
		now := moment(200_000)
		change(&now)
		if got := m.Due(now); got != want {
			t.Errorf("due for %q, want %q", got, want)
		}
	}
}

func TestWhatMakesAWarmCacheWait(t *testing.T) {
	usual := requestsUntilDue(moment(200_000))
	if usual < 5 || usual > 50 {
		t.Fatalf("a history of 200,000 is due after %d requests", usual)
	}
	for name, tt := range map[string]struct {
		change  func(*Moment)
		isLater bool
	}{
		"inside a turn":    {func(now *Moment) { now.AtPrompt = false }, true},
		"cheap reads":      {func(now *Moment) { now.Prices.Read = 0.025 }, true},
		"dear writes":      {func(now *Moment) { now.Prices = now.Prices.ForLifetime(time.Hour) }, true},
		"a longer history": {func(now *Moment) { now.Size = 350_000 }, false},
		"a surcharge":      {func(now *Moment) { now.Prices.LongAbove, now.Prices.LongFactor = 150_000, 5 }, false},
	} {
		now := moment(200_000)
		tt.change(&now)
		if n := requestsUntilDue(now); n == 0 || n == usual || n > usual != tt.isLater {
			t.Errorf("%s: due after %d requests, and usually after %d", name, n, usual)
		}
	}
}

func TestACompactionThatLeavesTooMuchIsNotTriedAgainAtOnce(t *testing.T) {
	cold := moment(200_000)
	cold.Cold = AfterPause
	for name, refuse := range map[string]func(*Meter){
		"turned down": func(m *Meter) {
			if m.Confirm(190_000) {
				t.Error("a cut of 5% was confirmed")
			}
		},
		"failed": (*Meter).Decline,
	} {
		var m Meter
		m.Due(cold)
		refuse(&m)
		if m.Due(cold) != "" {
			t.Errorf("%s: due again at the same size", name)
		}
		later := cold
		later.Size = 300_000
		if m.Due(later) == "" {
			t.Errorf("%s: not due with much more to cut", name)
		}
	}
}

// However a warm session grows, and wherever it ends, the rewrites cost no more than a
// fixed multiple of what it would have paid anyway to read the history.
func TestRewritesAreBoundedByWhatWasRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var m Meter
		var read, rewritten float64
		size, left := Billed(30_000), Billed(rapid.IntRange(40_000, 200_000).Draw(t, "left"))
		for range rapid.IntRange(1, 300).Draw(t, "requests") {
			size += Billed(rapid.IntRange(0, 20_000).Draw(t, "growth"))
			now := moment(size)
			now.AtPrompt = rapid.Bool().Draw(t, "atPrompt")
			read += now.Prices.Cost(Input{Read: size})
			if m.Due(now) != "" && m.Confirm(left) {
				rewritten += now.Prices.Cost(Input{Written: left}) - now.Prices.Cost(Input{Read: left})
				size = left
			}
			if rewritten > 2*read {
				t.Fatalf("the rewrites have cost %.0f, and the reads %.0f", rewritten, read)
			}
		}
	})
}
