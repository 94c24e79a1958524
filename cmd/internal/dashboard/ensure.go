package dashboard

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

const (
	// proofHeader tells the dashboard of a data folder from whatever else has the port, which must not be sent the secret.
	proofHeader = "Tokenstamp-Proof"

	hookIdle     = 30 * time.Minute
	probeTimeout = 500 * time.Millisecond
	probeRetry   = 5 * time.Millisecond
	startTimeout = 2 * time.Second
)

var errNotListening = errors.New("nothing listens there")

// Ensure returns the address of the dashboard for a data folder on a port. If there is none, it starts
// the current executable again as one. That process is detached, and exits after hookIdle without a request.
func Ensure(dataDir string, port int) (url string, err error) {
	dataDir, err = filepath.Abs(dataDir)
	if err != nil {
		return "", err
	}
	secret, err := claimSecret(dataDir)
	if err != nil {
		return "", fmt.Errorf("no dashboard: %w", err)
	}
	url = fmt.Sprintf("http://127.0.0.1:%d", port)
	err = probe(url, secret)
	if errors.Is(err, errNotListening) {
		err = start(url, secret, dataDir, port)
	}
	if err != nil {
		return "", fmt.Errorf("no dashboard on port %d: %w", port, err)
	}
	return withSecret(url, secret), nil
}

func probe(url, secret string) error {
	// The transport is new so that no proxy is asked.
	client := http.Client{
		Timeout:       probeTimeout,
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	challenge := rand.Text()
	response, err := client.Get(url + "/api/health?challenge=" + challenge)
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return errNotListening
	}
	const way = "set TOKENSTAMP_DASHBOARD_PORT to another"
	if err != nil {
		return errors.New("what has it does not answer; " + way)
	}
	defer response.Body.Close()
	switch response.Header.Get(proofHeader) {
	case proof(secret, url, challenge):
		return nil
	case "":
		return errors.New("another program has it; " + way)
	default:
		return errors.New("the one there shows another data folder; " + way)
	}
}

// fingerprint stands for a text, such as a path, in an id.
func fingerprint(text string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text)))
}

// start returns once a dashboard answers. When hooks start several at once, one gets the port and the others exit.
func start(url, secret, dataDir string, port int) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	// It gets none of our streams, since a host waits for those to close, and keeps no project folder busy.
	cmd := exec.Command(executable, "dashboard", "--data-dir", dataDir, "--port", strconv.Itoa(port), "--idle", hookIdle.String())
	cmd.Dir = filepath.VolumeName(executable) + string(filepath.Separator)
	cmd.SysProcAttr = detached()
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()

	deadline := time.After(startTimeout)
	for {
		select {
		case <-exited:
			return probe(url, secret)
		case <-deadline:
			return fmt.Errorf("it did not start within %v", startTimeout)
		case <-time.After(probeRetry):
			if probe(url, secret) == nil {
				return nil
			}
		}
	}
}
