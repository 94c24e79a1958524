package adapters

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/klauspost/compress/zstd"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

const (
	gzipMagic = "\x1f\x8b"
	zstdMagic = "\x28\xb5\x2f\xfd"
)

// unpack returns data without a byte order mark, and without the compression of
// gzip or of zstd, which Codex applies to an idle log. It unpacks at most limit bytes.
func unpack(data []byte, limit int64) ([]byte, error) {
	data, err := decompress(data, limit)
	switch {
	case err != nil:
		return nil, fmt.Errorf("unpacking the transcript: %w", err)
	case bytes.IndexByte(data[:min(2, len(data))], 0) >= 0:
		return nil, errors.New("the transcript is binary, or UTF-16 without a byte order mark; save it as UTF-8")
	case len(data) == 0 || data[0] < utf8.RuneSelf:
		return data, nil // no mark, so spare the copy
	}
	return files.Decode(data)
}

func decompress(data []byte, limit int64) ([]byte, error) {
	switch {
	case bytes.HasPrefix(data, []byte(zstdMagic)):
		reader, err := zstd.NewReader(bytes.NewReader(data), zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		defer reader.Close()
		return files.ReadAll(reader, limit)
	case bytes.HasPrefix(data, []byte(gzipMagic)):
		reader, err := gzip.NewReader(bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		return files.ReadAll(reader, limit)
	}
	return data, nil
}
