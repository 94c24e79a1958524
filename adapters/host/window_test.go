package host

import "testing"

// In these tests the aim is 5,900 of our tokens, and may rise to 6,700.
var testWindow = Window{Size: 20_000, Scale: 2}

func TestAimRisesToLeaveTheOlderWorkRoom(t *testing.T) {
	for uncuttable, want := range map[int]int{1000: 5900, 5000: 6475, 5900: 6700, 6000: 0} {
		if got, ok := testWindow.aim(uncuttable); ok != (want > 0) || ok && got != want {
			t.Errorf("with %d that cannot be cut: %d, %v; want %d", uncuttable, got, ok, want)
		}
	}
}

func TestHandOverKeepsRoomBesideALongTail(t *testing.T) {
	w := Window{Size: 200_000, Scale: 2}
	for tail, want := range map[int]int{0: 56_000, 40_000: 24_000, 30_000: 29_500} {
		if got := w.handOverRoom(tail); got != want {
			t.Errorf("with a tail of %d: %d, want %d", tail, got, want)
		}
	}
}
