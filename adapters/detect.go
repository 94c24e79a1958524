package adapters

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/internal/unpack"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// detect reads the input in the format that fits it.
func (in Input) detect() (*Session, error) {
	if reader, ok := in.firstToFit(in.Extra); ok {
		return in.readWith(reader)
	}
	// On a log this check ends with the first line.
	err := rawjson.Check(in.Data)
	if err == nil {
		list := findList(in.Data)
		if format, _ := bestFit(list, documents()); format != nil {
			return in.readDocument(format, list)
		}
		if err := foreignFormat(list.Array()); err != nil {
			return nil, err
		}
	}
	if bytes.HasPrefix(bytes.TrimSpace(in.Data), []byte("{")) {
		if reader, ok := in.firstToFit(logs()); ok {
			return in.readWith(reader)
		}
	}
	if isLog(in.Data) {
		_, err = rawjson.Lines(in.Data, func(gjson.Result) {})
	}
	return nil, cmp.Or(err, ErrUnknown)
}

// readAs refuses what is plainly in another format than the named one, where it would find nothing to cut.
func (in Input) readAs(name string) (*Session, error) {
	readers := slices.Concat(in.Extra, logs())
	i := slices.IndexFunc(readers, func(reader Reader) bool { return reader.Name == name })
	if i < 0 {
		i = slices.IndexFunc(documents(), func(format document) bool { return format.name() == name })
		return in.readAsDocument(documents()[i])
	}
	session, err := in.readWith(readers[i])
	if (err == nil && len(session.Live) > 0) || readers[i].Fits(in.Data) {
		return session, err
	}
	// An error is beside the point if another format reads the input.
	if err == nil || in.likeness() != "" {
		return nil, in.notIn(name)
	}
	return nil, err
}

func (in Input) readAsDocument(format document) (*Session, error) {
	if err := rawjson.Check(in.Data); err != nil {
		if isLog(in.Data) {
			return nil, in.notIn(format.name())
		}
		return nil, err
	}
	list := findList(in.Data)
	if _, own := bestFit(list, []document{format}); own < certain {
		if _, best := bestFit(list, documents()); best == certain || own == unfit {
			return nil, in.notIn(format.name())
		}
	}
	return in.readDocument(format, list)
}

func (in Input) readWith(reader Reader) (*Session, error) {
	session, err := reader.Read(in)
	if err != nil {
		return nil, err
	}
	// What a caller's own reader leaves opaque is its own affair.
	if !slices.ContainsFunc(in.Extra, func(extra Reader) bool { return extra.Name == reader.Name }) {
		if err := checkRead(reader.Name, session.Live, nil); err != nil {
			return nil, err
		}
	}
	session.Format = reader.Name
	return session, nil
}

func (in Input) notIn(format string) error {
	if other := in.likeness(); other != "" {
		return fmt.Errorf("the transcript is not in the format %s; it looks like %s", format, other)
	}
	return fmt.Errorf("the transcript is not in the format %s", format)
}

// likeness returns the name of a format that reads the input, or "".
func (in Input) likeness() string {
	session, err := in.detect()
	if err != nil {
		return ""
	}
	return session.Format
}

func (in Input) firstToFit(readers []Reader) (Reader, bool) {
	for _, reader := range readers {
		if reader.Fits(in.Data) {
			return reader, true
		}
	}
	return Reader{}, false
}

// isLog reports whether the first line is a whole object that holds no list of messages.
func isLog(data []byte) bool {
	line := rawjson.FirstLine(data)
	return bytes.HasPrefix(line, []byte("{")) && rawjson.Check(line) == nil && !findList(line).Exists()
}

// IsHostLog reports whether data is a host's own record of a session, even a damaged one.
func IsHostLog(data []byte) bool {
	if bytes.HasPrefix(data, []byte("SQLite format 3\x00")) { // where OpenCode keeps its sessions
		return true
	}
	data, err := unpack.Text(data, MaxSize)
	if err != nil || !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return false
	}
	if list := findList(data); list.Exists() {
		format, _ := bestFit(list, documents())
		return format == openCode{} && rawjson.Parse(data).Get("info").IsObject()
	}
	_, fits := Input{Data: data}.firstToFit(logs())
	return fits
}
