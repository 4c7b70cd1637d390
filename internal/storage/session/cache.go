package session

import (
	"container/list"
	"sync"

	"github.com/agenthost/agenthost/pluginapi"
)

const viewCacheBytes = 32 << 20

// cachedView is the view that a turn ended with. It is right for as long as the
// store has the same head, and the same last message: that is the only one
// that Strands ever rewrites.
type cachedView struct {
	layout
	headDigest, lastDigest string
	messages               []pluginapi.Message
	redacted               map[int]bool
	size                   int
}

// viewCache spares a running process from reading live messages again. When it
// is full, the view that has waited longest goes.
type viewCache struct {
	mu    sync.Mutex
	byKey map[layout]*list.Element
	order list.List
	size  int
}

// take removes and returns an agent's view, or nil.
func (c *viewCache) take(l layout) *cachedView {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.remove(c.byKey[l])
}

func (c *viewCache) put(v *cachedView) {
	for _, m := range v.messages {
		v.size += sizeOf(m.Content)
	}
	v.size += 1 << 10
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(c.byKey[v.layout])
	if v.size > viewCacheBytes/2 {
		return
	}
	if c.byKey == nil {
		c.byKey = map[layout]*list.Element{}
	}
	c.byKey[v.layout] = c.order.PushBack(v)
	for c.size += v.size; c.size > viewCacheBytes; {
		c.remove(c.order.Front())
	}
}

// forget drops the views of all the agents of a session.
func (c *viewCache) forget(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for l, element := range c.byKey {
		if l.id == id {
			c.remove(element)
		}
	}
}

func (c *viewCache) remove(element *list.Element) *cachedView {
	if element == nil {
		return nil
	}
	v := c.order.Remove(element).(*cachedView)
	delete(c.byKey, v.layout)
	c.size -= v.size
	return v
}

func sizeOf(blocks []pluginapi.Block) int {
	const overhead = 256
	size := 0
	for _, b := range blocks {
		size += overhead + len(b.Text) + len(b.JSON) + len(b.Data) + sizeOf(b.Content)
		if b.Origin != nil {
			size += len(b.Origin.Signature) + len(b.Origin.Extra)
		}
	}
	return size
}
