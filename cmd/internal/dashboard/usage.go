package dashboard

import (
	"net/http"
	"strconv"
	"sync"
	"time"
)

// A UsageQuery says which of the hosts' past requests the page wants a report on. A zero field selects all.
type UsageQuery struct {
	Host, Project string
	Since, Until  time.Time
}

// usageRoute answers one request at a time, so that the second finds in the cache what the first has read.
func usageRoute(hosts Hosts) http.HandlerFunc {
	var mu sync.Mutex
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		query := r.URL.Query()
		report, err := hosts.Usage(r.Context(), UsageQuery{query.Get("host"), query.Get("project"), timeIn(query.Get("since")), timeIn(query.Get("until"))})
		if err != nil {
			fail(w, http.StatusInternalServerError, err.Error())
			return
		}
		reply(w, http.StatusOK, report)
	}
}

// timeIn reads milliseconds since 1970. Anything else, such as JavaScript's Infinity, is the zero time.
func timeIn(text string) time.Time {
	ms, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return time.Time{}
	}
	return time.UnixMilli(ms)
}
