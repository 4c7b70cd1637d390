package component

import "slices"

// A matcher compares types, and notes what stands for each that was declared.
type matcher struct {
	*work
	outer      *matcher
	identities map[*Identity]*Identity
	types      map[*Type]*Type
}

func newMatcher(w *work) *matcher { return &matcher{work: w} }

func (m *matcher) resolve(id *Identity) *Identity {
	for ; m != nil; m = m.outer {
		if chosen := m.identities[id]; chosen != nil {
			return chosen
		}
	}
	return id
}

// fits reports whether have can be given where want is asked for.
func (m *matcher) fits(have, want Field) bool {
	h, w := have.Type, want.Type
	if m.spend(1); have.sort != want.sort || h.Kind != w.Kind {
		return false
	}
	if want.sort != typeSort {
		return m.subtype(h, w)
	}
	if put(&m.types, w, h); want.fresh {
		put(&m.identities, w.identity, m.resolve(h.identity))
		return true
	}
	if h.Kind < instanceKind {
		return m.equal(h, w)
	}
	return m.inner().subtype(h, w) && m.inner().subtype(w, h)
}

// inner is for types whose own declarations must not leak.
func (m *matcher) inner() *matcher { return &matcher{work: m.work, outer: m} }

func (m *matcher) subtype(have, want *Type) bool {
	switch want.Kind {
	case coreKind:
		return have.core.fits(*want.core)
	case funcKind:
		return m.equal(have, want)
	case componentKind, moduleKind:
		m = m.inner()
		m.spend(len(want.imports))
		offered := map[importName]Field{}
		for _, f := range want.imports {
			offered[importName{f.from, f.Name}] = f
		}
		for _, needed := range have.imports {
			if f, found := offered[importName{needed.from, needed.Name}]; !found || !m.fits(f, needed) {
				return false
			}
		}
	}
	for _, needed := range want.Fields {
		if f, found := have.Field(needed.Name); !found || !m.fits(f, needed) {
			return false
		}
	}
	return true
}

func (m *matcher) equal(a, b *Type) bool {
	if m.spend(1); a == nil || b == nil || a == b {
		return a == b
	}
	return a.Kind == b.Kind && a.Len == b.Len && m.resolve(a.identity) == m.resolve(b.identity) && m.equal(a.Elem, b.Elem) &&
		slices.EqualFunc(a.Fields, b.Fields, func(a, b Field) bool { return a.Name == b.Name && m.equal(a.Type, b.Type) })
}

// renew lets a new resource type stand for each of old.
func (m *matcher) renew(old []*Identity) (fresh []*Identity) {
	m.spend(len(old))
	for _, id := range old {
		fresh = append(fresh, &Identity{Name: id.Name})
		put(&m.identities, id, fresh[len(fresh)-1])
	}
	return fresh
}

// substitute returns t with all that the matcher has noted. What is untouched stays the same type.
func (m *matcher) substitute(t *Type) *Type {
	if t == nil || t.Kind <= String || t.Kind >= moduleKind {
		return t
	}
	if known := m.types[t]; known != nil {
		return known
	}
	m.spend(1 + len(t.Fields) + len(t.imports))
	next := *t
	next.identity, next.Elem = m.resolve(t.identity), m.substitute(t.Elem)
	changed := next.identity != t.identity || next.Elem != t.Elem
	for _, fields := range []*[]Field{&next.imports, &next.Fields} {
		*fields = slices.Clone(*fields)
		for i, f := range *fields {
			(*fields)[i].Type = m.substitute(f.Type)
			changed = changed || (*fields)[i].Type != f.Type
		}
	}
	result := t
	if changed {
		result = &next
	}
	put(&m.types, t, result)
	return result
}

// usesResources reports whether t mentions a resource type that it does not declare.
func (w *work) usesResources(t *Type, declared map[*Identity]bool) bool {
	w.spend(1)
	uses := t.Kind == resourceKind && !declared[t.identity]
	t.eachPart(func(f Field) {
		if f.fresh {
			declared[f.Type.identity] = true
		}
		uses = uses || w.usesResources(f.Type, declared)
	})
	return uses
}
