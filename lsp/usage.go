package lsp

import (
	"runtime/debug"
	"time"

	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// usageMaxAge is how long the hosts' logs are left alone after they were read.
const usageMaxAge = 5 * time.Minute

// usageState is what the user's own sessions did with skills. No finding depends on it.
type usageState struct {
	index     startup.Usage // nil until the logs have been read
	readAt    time.Time
	isReading bool
}

// renewUsage starts to read the hosts' logs if that is due. Nothing waits for it.
func (s *server) renewUsage() {
	if !s.settings.Usage || s.readUsage == nil || s.usage.isReading || time.Since(s.usage.readAt) < usageMaxAge {
		return
	}
	s.usage.isReading = true
	go func() {
		const work = "reading the hosts' logs"
		defer s.recoverFrom(work)
		index, err := s.readUsage(s.ctx)
		if err != nil && s.ctx.Err() == nil {
			s.log.Printf("%s: %v", work, err)
		}
		s.lockedUnlessStopped(work, func() {
			s.usage = usageState{index: index, readAt: time.Now()}
			for _, d := range s.open {
				if s.useOf(d) != "" {
					s.client.refresh()
					break
				}
			}
		})
		debug.FreeOSMemory() // a large log must not weigh on the server all day
	}()
}

// useOf says how a skill was used, or returns "" if that is not known or not wanted.
func (s *server) useOf(d *document) string {
	if !d.isMeasured() || d.kind != files.Skill {
		return ""
	}
	s.renewUsage()
	if !s.settings.Usage || s.usage.index == nil {
		return ""
	}
	return s.usage.index.Phrase(d.file, d.entry.Skill.Field("name"))
}
