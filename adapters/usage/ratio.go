package usage

import (
	"math"
	"slices"
)

const (
	// sampleTokens is the least tool output that makes a sample. In less, the framing around it would show.
	sampleTokens = 1000
	// leastSamples is how many it takes for a ratio to be reported.
	leastSamples = 3
)

// A Ratio is how many of a model's own tokens were billed for one of cl100k_base.
type Ratio struct {
	Value   float64 // the median of the samples, or 0 if there are none
	Samples int
}

// IsKnown reports whether there are enough samples to quote the value.
func (r Ratio) IsKnown() bool { return r.Samples >= leastSamples }

// measureRatios compares how much a request grew over the one before with our count of the
// tool results between them. The rest of the growth is the earlier answer, which was billed as output.
func measureRatios(digests []*digest) map[string]Ratio {
	samples := map[string][]float64{}
	for _, d := range digests {
		var before *step
		for s := range d.requests() {
			if before != nil && before.Model == s.Model && !s.Compacted && !s.IsCopy {
				results, answer := d.sizesOf(s)
				// Some logs understate the output. A long one blurs the sample, since a host may drop its thinking.
				answer = max(answer, before.Billed.Output)
				growth := s.Billed.Sent() - before.Billed.Sent() - answer
				if results >= max(sampleTokens, 4*answer) && growth > 0 {
					samples[d.Models[s.Model]] = append(samples[d.Models[s.Model]], float64(growth)/float64(results))
				}
			}
			before = s
		}
	}
	ratios := map[string]Ratio{}
	for model, values := range samples {
		slices.Sort(values)
		ratios[model] = Ratio{math.Round(100*values[len(values)/2]) / 100, len(values)}
	}
	return ratios
}

// sizesOf returns the tokens of tool results that a step adds, and those of all else.
func (d *digest) sizesOf(s *step) (results, rest int) {
	for _, a := range s.Added {
		if d.Labels[a.Label].Kind == kindToolResult {
			results += int(a.Tokens)
		} else {
			rest += int(a.Tokens)
		}
	}
	return results, rest
}
