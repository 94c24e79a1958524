package mcp

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// patience is how long the answers may take once the input has ended.
const patience = 30 * time.Second

// A patientTransport answers the requests that it has read before it lets the input end.
// The SDK would drop them, so a script that pipes its requests in would get no answers.
type patientTransport struct{ mcp.Transport }

func (t patientTransport) Connect(ctx context.Context) (mcp.Connection, error) {
	connection, err := t.Transport.Connect(ctx)
	return &patientConnection{Connection: connection, open: map[jsonrpc.ID]bool{}, answered: make(chan struct{}, 1)}, err
}

type patientConnection struct {
	mcp.Connection
	answered chan struct{} // signals that open has shrunk

	mu   sync.Mutex // guards open
	open map[jsonrpc.ID]bool
}

func (c *patientConnection) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := c.Connection.Read(ctx)
	if err != nil {
		c.awaitAnswers(ctx)
	}
	// A subscription has no answer until it ends.
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() && !strings.HasPrefix(request.Method, "subscriptions/") {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.open[request.ID] = true
	}
	return message, err
}

func (c *patientConnection) Write(ctx context.Context, message jsonrpc.Message) error {
	err := c.Connection.Write(ctx, message)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		clear(c.open) // nobody is listening
	} else if response, ok := message.(*jsonrpc.Response); ok {
		delete(c.open, response.ID)
	}
	select {
	case c.answered <- struct{}{}:
	default:
	}
	return err
}

func (c *patientConnection) awaitAnswers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for c.hasOpenRequests() {
		select {
		case <-c.answered:
		case <-ctx.Done():
			return
		}
	}
}

func (c *patientConnection) hasOpenRequests() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.open) > 0
}
