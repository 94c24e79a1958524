package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// patience is how long the answers may take once the input has ended.
const patience = 30 * time.Second

// A lineConnection carries JSON-RPC with one message or batch on each line. The SDK's own ends at the first bad
// line, answers calls that were cancelled, and drops the answers that are still due when the input ends.
type lineConnection struct {
	in       *bufio.Reader
	unread   []jsonrpc.Message // of the last line
	hasEnded bool
	due      sync.WaitGroup // of the calls to wait for

	mu   sync.Mutex // guards out and open
	out  io.Writer
	open map[jsonrpc.ID]call
}

// A call waits for its answer.
type call struct {
	exchange *exchange
	isDue    bool // a subscription is not, since it has no answer until it ends
}

// An exchange collects the answers to one line.
type exchange struct {
	isBatch bool
	waiting int
	answers [][]byte
}

func newLineConnection(in io.Reader, out io.Writer) *lineConnection {
	return &lineConnection{in: bufio.NewReaderSize(in, maxCallBytes), out: out, open: map[jsonrpc.ID]call{}}
}

func (c *lineConnection) Connect(context.Context) (mcp.Connection, error) { return c, nil }
func (c *lineConnection) SessionID() string                               { return "" }

// Close has nothing to do: a client stops a server by closing its input, or by a signal.
func (c *lineConnection) Close() error { return nil }

// Read reports the end of the input only once its calls are answered.
func (c *lineConnection) Read(context.Context) (jsonrpc.Message, error) {
	for len(c.unread) == 0 {
		if c.hasEnded {
			wait, done := context.WithTimeout(context.Background(), patience)
			go func() {
				defer done()
				c.due.Wait()
			}()
			<-wait.Done()
			return nil, io.EOF
		}
		line, err := c.in.ReadSlice('\n')
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = c.in.ReadSlice('\n')
			line = []byte("a line of over 1 MiB is no message")
		}
		c.hasEnded = err != nil
		_, line = files.CutMark(line)
		c.unread = c.accept(bytes.Clone(bytes.TrimSpace(line)))
	}
	message := c.unread[0]
	c.unread = c.unread[1:]
	return message, nil
}

// accept returns the valid messages of a line, and itself answers what is not valid.
func (c *lineConnection) accept(line []byte) (valid []jsonrpc.Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := &exchange{waiting: 1} // until all of the line is read
	parts := []json.RawMessage{line}
	var batch []json.RawMessage
	switch {
	case len(line) == 0:
		return nil
	case !json.Valid(line):
		_ = c.settle(e, refusal(nil, jsonrpc.CodeParseError, "each line must be JSON of at most 1 MiB"))
		return nil
	case json.Unmarshal(line, &batch) == nil && len(batch) > 0:
		parts, e.isBatch = batch, true
	}

	for _, part := range parts {
		message, err := jsonrpc.DecodeMessage(part)
		if err != nil {
			err = errors.New("not a message of JSON-RPC 2.0")
		} else if request, ok := message.(*jsonrpc.Request); ok {
			err = c.note(request, e)
		}
		if err != nil {
			e.answers = append(e.answers, refusal(part, jsonrpc.CodeInvalidRequest, err.Error()))
		} else {
			valid = append(valid, message)
		}
	}
	_ = c.settle(e, nil)
	return valid
}

// note keeps track of which calls are to be answered.
func (c *lineConnection) note(request *jsonrpc.Request, e *exchange) error {
	if request.Method == "notifications/cancelled" {
		if id, err := jsonrpc.MakeID(gjson.GetBytes(request.Params, "requestId").Value()); err == nil {
			_ = c.answer(id, nil)
		}
	}
	if !request.IsCall() {
		return nil
	}
	if _, isOpen := c.open[request.ID]; isOpen {
		return errors.New("a call with this id is still open")
	}
	opened := call{exchange: e, isDue: !strings.HasPrefix(request.Method, "subscriptions/")}
	c.open[request.ID] = opened
	e.waiting++
	if opened.isDue {
		c.due.Add(1)
	}
	return nil
}

// refusal returns the error for a message, with its id if it has one that can be read.
func refusal(message []byte, code int, why string) []byte {
	id := "null"
	if value := gjson.GetBytes(message, "id"); value.Type == gjson.Number || value.Type == gjson.String {
		id = value.Raw
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, id, code, rawjson.Quote(why))
}

func (c *lineConnection) Write(_ context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if response, ok := message.(*jsonrpc.Response); ok {
		return c.answer(response.ID, data)
	}
	_, err = c.out.Write(append(data, '\n'))
	return err
}

// answer closes a call, with no answer if that is nil. It does nothing if the call was closed before.
func (c *lineConnection) answer(id jsonrpc.ID, answer []byte) error {
	opened, isOpen := c.open[id]
	if !isOpen {
		return nil
	}
	delete(c.open, id)
	if opened.isDue {
		defer c.due.Done()
	}
	return c.settle(opened.exchange, answer)
}

// settle counts off one thing that an exchange waits for, and writes its answers after the last.
func (c *lineConnection) settle(e *exchange, answer []byte) error {
	if answer != nil {
		e.answers = append(e.answers, answer)
	}
	e.waiting--
	if e.waiting > 0 || len(e.answers) == 0 {
		return nil
	}
	format := "%s\n"
	if e.isBatch {
		format = "[%s]\n"
	}
	_, err := fmt.Fprintf(c.out, format, bytes.Join(e.answers, []byte(",")))
	return err
}
