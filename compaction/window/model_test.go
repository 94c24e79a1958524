package window

import (
	"testing"
	"time"
)

func TestModelsAreKnownInEverySpelling(t *testing.T) {
	type facts struct {
		window       Billed
		read, write  float64
		keeps, binds bool
	}
	for name, want := range map[string]facts{
		"claude-opus-5-5":      {1_000_000, 0.05, 1.25, true, true},
		"claude-fable-5-2[1m]": {1_000_000, 0.025, 1.25, true, true},
		"opus":                 {1_000_000, 0.05, 1.25, true, true},
		"us.anthropic.claude-opus-4-5-20251101-v1:0": {200_000, 0.1, 1.25, true, false},
		"anthropic/claude-3.7-sonnet":                {200_000, 0.1, 1.25, false, false},
		"claude-sonnet-4-20250514":                   {200_000, 0.1, 1.25, false, false},
		"gpt-5.5":                                    {272_000, 0.1, 1, false, false},
		"openai/gpt-6.3-astra":                       {272_000, 0.05, 1.25, false, false},
		"qwen3-coder":                                {200_000, 0.1, 1.25, false, false},
		"our-gateway-alias":                          {200_000, 0.1, 1.25, true, true},
	} {
		m := ModelNamed(name)
		if got := (facts{m.Window, m.Prices.Read, m.Prices.Write, m.KeepsThinking, m.BindsThinking}); got != want {
			t.Errorf("%s: %+v, want %+v", name, got, want)
		}
	}
}

func TestCost(t *testing.T) {
	opus, haiku := ModelNamed("claude-opus-5-5").Prices, ModelNamed("claude-haiku-5-5").Prices
	for _, tt := range []struct {
		prices Prices
		in     Input
		want   float64
	}{
		{opus, Input{Plain: 10, Read: 400_000, Written: 100, HourWritten: 1000}, 22_135},
		{opus.ForLifetime(time.Hour), Input{Written: 100}, 200},
		{haiku, Input{Plain: 100_000}, 100_000},
		{haiku, Input{Plain: 100_000, Read: 10}, 500_005}, // the surcharge is on the whole request
	} {
		if got := tt.prices.Cost(tt.in); got != tt.want {
			t.Errorf("%+v costs %v, want %v", tt.in, got, tt.want)
		}
	}
}
