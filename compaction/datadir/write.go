package datadir

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const lockName = "lock"

// A writer holds a lock for milliseconds, so only a stopped process makes another wait this long.
const (
	lockTimeout = 30 * time.Second
	lockRetry   = 5 * time.Millisecond
)

// Lock prepares a folder inside dir and waits to be its only writer.
// The system releases the lock of a process that is killed.
func Lock(dir, folder string) (unlock func(), err error) {
	if err := Prepare(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Join(dir, folder), FolderMode); err != nil {
		return nil, err
	}
	Sweep(dir)
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	lock := flock.New(filepath.Join(dir, folder, lockName), flock.SetPermissions(FileMode))
	if _, err := lock.TryLockContext(ctx, lockRetry); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("another process has held %s for %v", lock.Path(), lockTimeout)
	} else if err != nil {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil
}

// AppendAt makes data the rest of a file from offset on, and flushes it to disk. The caller
// holds the lock and passes the end of the last whole record, so that what a killed writer
// left is overwritten. On failure, as with a full disk, the file ends at offset again.
func AppendAt(path string, offset int64, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, FileMode)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := f.Truncate(offset); err != nil {
		return err
	}
	if _, err = f.WriteAt(data, offset); err == nil {
		err = f.Sync()
	}
	if err != nil {
		_ = f.Truncate(offset)
	}
	return err
}
