package dashboard

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// Any user of the machine can reach a loopback port, so each route with data asks for a secret that only the owner of
// the data folder can read. It travels in the address. A cookie would also be sent to every other port of 127.0.0.1.
const (
	secretFolder    = "dashboard"
	secretName      = "secret"
	secretParameter = "token"
)

// savedSecret returns "" if the folder has none.
func savedSecret(dataDir string) string {
	secret, _ := os.ReadFile(filepath.Join(dataDir, secretFolder, secretName))
	return strings.TrimSpace(string(secret))
}

// claimSecret returns the folder's secret, and makes one if it has none.
func claimSecret(dataDir string) (string, error) {
	if secret := savedSecret(dataDir); secret != "" {
		return secret, nil
	}
	unlock, err := datadir.Lock(dataDir, secretFolder)
	if err != nil {
		return "", err
	}
	defer unlock()
	secret := cmp.Or(savedSecret(dataDir), rand.Text())
	return secret, files.Replace(filepath.Join(dataDir, secretFolder, secretName), []byte(secret+"\n"), datadir.FileMode)
}

func withSecret(address, secret string) string {
	return address + "/?" + secretParameter + "=" + secret
}

// hasSecret reports whether a request has it in its address, or in a header such as "Authorization: Bearer SECRET".
func hasSecret(r *http.Request, secret string) bool {
	_, inHeader, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return hmac.Equal([]byte(cmp.Or(r.URL.Query().Get(secretParameter), inHeader)), []byte(secret))
}

// proof shows that the server at an address knows a secret, and gives nothing away to one that does not.
func proof(secret, address, challenge string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(address + " " + challenge))
	return hex.EncodeToString(mac.Sum(nil))
}
