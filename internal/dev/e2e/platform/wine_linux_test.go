//go:build e2e

package platform_test

import (
	"debug/buildinfo"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
)

// forwardRandom makes the one library that Go needs and wine 8 lacks. Its one function forwards to an older one.
const forwardRandom = `
printf 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' > forward.def
printf '.text\nnop\n' | as -o empty.o
objcopy -O pe-x86-64 empty.o empty.obj
ld -m i386pep --dll -e 0 -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll" forward.def empty.obj`

// TestUnderWine builds the binary and this package's other tests for Windows, and runs them.
func TestUnderWine(t *testing.T) {
	if os.Getenv("E2E_TOOLS") == "" {
		t.Skip("run it with: make e2e SUITE=platform")
	}
	u := harness.NewUser(t)
	prefix := filepath.Join(u.Home, "wine")
	u.Env = append(u.Env, "WINEPREFIX="+prefix, "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml=", `E2E_BINARY=C:\bin\tokenstamp.exe`,
		"GOOS=windows", "GOARCH=amd64", "GOPROXY=off", "GOMODCACHE="+os.Getenv("E2E_GOMODCACHE"), "GOCACHE="+os.Getenv("E2E_GOCACHE"))
	// Wine's own processes go on for a while, and must not hold a command's output open.
	wine := func(script string) string {
		t.Helper()
		err := u.Command("sh", "-c", "exec >wine.log 2>&1 </dev/null; "+script+"; status=$?; wineserver --kill; wineserver --wait; exit $status").Run()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, u.Read("wine.log"))
		}
		return u.Read("wine.log")
	}
	wine("wineboot --init")
	u.Run("sh", "-ec", forwardRandom)

	bin := filepath.Join(prefix, "drive_c", "bin") + "/"
	for _, args := range [][]string{
		{"build", "-C", harness.Checkout("."), "-trimpath", "-buildvcs=false", "-o", bin, "./cmd/tokenstamp"},
		{"test", "-C", harness.Checkout("."), "-trimpath", "-vet=off", "-c", "-tags", "e2e", "-o", bin, "./internal/dev/e2e/platform"},
	} {
		build := u.Command(os.Getenv("E2E_GO"), args...)
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", build, err, output)
		}
	}
	// Wine 8 can neither make a junction nor read one. With this setting Go shows one as a link, which TestLinkedFolders covers.
	built, err := buildinfo.ReadFile(bin + "tokenstamp.exe")
	harness.Must(t, err)
	harness.Contains(t, built.String(), "winsymlink=0", "winreadlinkvolume=0")

	output := wine(`wine 'C:\bin\platform.test.exe' -test.v`)
	t.Log(output)
	if !strings.Contains(output, "--- PASS: TestCheckAndWrite") {
		t.Error("the tests did not run")
	}
}
