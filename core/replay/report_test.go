package replay

import (
	"bytes"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

func TestPercentile(t *testing.T) {
	for _, c := range []struct {
		sorted   []int
		p50, p90 string
	}{
		{[]int{7}, "7", "7"},
		{[]int{0, 1}, "0.5", "0.9"},
		{[]int{1000, 2000, 4000}, "2,000", "3,600"},
		{[]int{15, 20, 35, 40, 50}, "35", "46"},
		{[]int{1, 2, 3, 4, 999_999, 1_000_002}, "3.5", "1,000,000.5"},
	} {
		p50, p90 := tenths(new(percentile(c.sorted, 0.5))), tenths(new(percentile(c.sorted, 0.9)))
		if p50 != c.p50 || p90 != c.p90 {
			t.Errorf("%v: p50 %s and p90 %s, want %s and %s", c.sorted, p50, p90, c.p50, c.p90)
		}
	}
}

// A resumed run saves what it opened, so opening must lose nothing.
func TestStoredRecordsSurviveASave(t *testing.T) {
	const fixture = "../../testdata/replay/records-v1.json"
	want, err := os.ReadFile(fixture)
	if err != nil {
		t.Fatal(err)
	}
	results, err := Open(fixture)
	if err != nil {
		t.Fatal(err)
	}
	var got bytes.Buffer
	if err := rawjson.Write(&got, results); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got.String()); diff != "" {
		t.Errorf("(-stored +saved):\n%s", diff)
	}
}
