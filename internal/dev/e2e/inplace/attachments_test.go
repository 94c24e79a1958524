//go:build e2e

package inplace

import (
	"encoding/base64"
	"image"
	"image/png"
	"regexp"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/mock"
)

// picture returns a PNG that no other number has.
func picture(number int) string {
	var file strings.Builder
	_ = png.Encode(&file, image.NewGray(image.Rect(0, 0, 8, 8+number)))
	return file.String()
}

func inBase64(data string) string { return base64.StdEncoding.EncodeToString([]byte(data)) }

// When the host compacts, a text takes the history's place: ours, or its own summary with our hand-over.
func TestImagesOutliveTheHostsCompaction(t *testing.T) {
	inBothHosts(t, func(t *testing.T, host driver) {
		for leastReduction, notice := range map[string]string{"0.15": cutLine, "0.99": "to the summary"} {
			u := newUser(t, host, 100_000, object{}, 0).install("--timing", "host")
			u.Env = append(u.Env, "TOKENSTAMP_MIN_REDUCTION="+leastReduction)
			u.hasNoThinking = true
			u.Write("given.png", picture(1))
			u.Write("read.png", picture(2))
			u.Plan(u.work("alpha", 10)...)
			u.Plan(replies(mock.ToolUse("shot", "read", object{"path": "read.png"})))
			u.Plan(u.work("beta", 13)...)
			harness.Counts(t, u.sayTo(model, task, "given.png"), 1, notice)
			u.say("Go on.")

			marks := regexp.MustCompile(`\[image (\S* ?)\(image/png, 1 KB\): tokenstamp recall (\d+)\]`).FindAllStringSubmatch(u.sent(), -1)
			if len(marks) != 2 || marks[1][1] != "read.png " {
				t.Fatalf("the marks are %q in %s", marks, u.sent())
			}
			u.Plan(replies(mock.ToolUse("given", "recall", object{"id": marks[0][2]}), mock.ToolUse("read", "recall", object{"id": marks[1][2]})))
			u.say("Look at them again.")
			for id, want := range map[string]string{"given": picture(1), "read": picture(2)} {
				if got := u.result(id); got.Get(`#(type=="image").source.data`).Str != inBase64(want) {
					t.Errorf("recall gives %s for the image that was %s", got.Raw, id)
				}
			}
		}
	})
}

// The image of the prompt stays in sight through two compactions within its turn, and after a restart.
func TestOpenCodesCompactionKeepsTheNewestImage(t *testing.T) {
	t.Parallel()
	u := newUser(t, openCode, 100_000, object{}, 0).install("--timing", "host")
	u.Write("given.png", picture(1))
	u.Plan(u.work("alpha", 36)...)
	if notices := u.sayTo(model, task, "given.png"); strings.Count(notices, cutLine) < 2 {
		t.Fatalf("the notices are %q", notices)
	}
	harness.Counts(t, u.sent(), 1, inBase64(picture(1)), "[image given.png")

	before := u.cache.Account()
	u.say("Go on.")
	harness.Counts(t, u.sent(), 1, inBase64(picture(1)))
	if written := u.cache.Account().Written - before.Written; written > 2000 {
		t.Errorf("after a restart, %d tokens were written to the cache", written)
	}
	u.wantNoHarm()
}
