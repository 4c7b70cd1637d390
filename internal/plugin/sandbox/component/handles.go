package component

// handleBytes is reserved for each place in a table, with the host's small object behind it.
const handleBytes = 256

// resource is a resource type of a running component.
type resource struct {
	name       string // of one of the host's
	owner      *frame // nil for those
	destructor *coreItem
}

// A Dropper is an object of the host's that must know when its owner drops it.
type Dropper interface{ Drop() }

type handle struct {
	resource *resource
	rep      any
	borrower *codec // nil if it is owned
	lent     int
}

func (in *Instance) addHandle(f *frame, h *handle) uint32 {
	s := &in.states[f.index]
	if last := len(s.free) - 1; last >= 0 {
		index := s.free[last]
		s.free, s.handles[index-1] = s.free[:last], h
		return index
	}
	in.limits.Reserve(handleBytes)
	s.handles = append(s.handles, h)
	return uint32(len(s.handles))
}

func (in *Instance) handle(f *frame, r *resource, index uint32) *handle {
	handles := in.states[f.index].handles
	if index == 0 || uint64(index) > uint64(len(handles)) || handles[index-1] == nil {
		failf("it used the handle %d, which it does not have", index)
	}
	if handles[index-1].resource != r {
		failf("it used the handle %d as one of another type", index)
	}
	return handles[index-1]
}

func (in *Instance) removeHandle(f *frame, r *resource, index uint32) *handle {
	h, s := in.handle(f, r, index), &in.states[f.index]
	if h.lent > 0 {
		failf("it gave up the handle %d while that was lent", index)
	}
	s.handles[index-1], s.free = nil, append(s.free, index)
	return h
}

func (in *Instance) resourceNew(f *frame, r *resource, stack []uint64) {
	in.leave(f)
	stack[0] = uint64(in.addHandle(f, &handle{resource: r, rep: uint32(stack[0])}))
}

func (in *Instance) resourceRep(f *frame, r *resource, stack []uint64) {
	stack[0] = uint64(in.handle(f, r, uint32(stack[0])).rep.(uint32))
}

func (in *Instance) resourceDrop(f *frame, r *resource, stack []uint64) {
	in.leave(f)
	h := in.removeHandle(f, r, uint32(stack[0]))
	if h.borrower != nil {
		h.borrower.borrowed--
	} else if object, needsDrop := h.rep.(Dropper); needsDrop {
		object.Drop()
	} else if r.destructor != nil {
		defer in.enter(f, r.owner)()
		in.callCore(r.destructor, []uint64{uint64(h.rep.(uint32))})
	}
}

func (c *codec) liftHandle(t *Type, index uint32) any {
	r := c.frame.resource(t.Resource())
	if t.Kind == Borrow {
		h := c.in.handle(c.frame, r, index)
		h.lent++
		c.lent = append(c.lent, h)
		return h.rep
	}
	h := c.in.removeHandle(c.frame, r, index)
	if h.borrower != nil {
		failf("it gave away the handle %d, which it had only borrowed", index)
	}
	return h.rep
}

func (c *codec) lowerHandle(t *Type, rep any) uint32 {
	h := &handle{resource: c.frame.resource(t.Resource()), rep: rep}
	if t.Kind == Borrow {
		if h.resource.owner == c.frame {
			return rep.(uint32)
		}
		h.borrower = c
		c.borrowed++
	}
	return c.in.addHandle(c.frame, h)
}
