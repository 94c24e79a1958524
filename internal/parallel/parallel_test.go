package parallel

import (
	"slices"
	"testing"
)

func TestEachVisitsEveryIndexOnce(t *testing.T) {
	visits := make([]int, 1000)
	Each(len(visits), func(i int) { visits[i]++ })
	if slices.Min(visits) != 1 || slices.Max(visits) != 1 {
		t.Errorf("visits range from %d to %d", slices.Min(visits), slices.Max(visits))
	}
}

func TestCallerCanRecoverAWorkersPanic(t *testing.T) {
	defer func() {
		if cause := recover(); cause != "broken" {
			t.Errorf("recovered %v", cause)
		}
	}()
	Each(100, func(i int) {
		if i == 50 {
			panic("broken")
		}
	})
}
