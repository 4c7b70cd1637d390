package component

import (
	"regexp"
	"strings"
	"sync"
)

var interfaceName = sync.OnceValue(func() *regexp.Regexp {
	const words, number, parts = `[a-z][a-z0-9]*(-[a-z0-9]+)*`, `(0|[1-9][0-9]*)`, `[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*`
	return regexp.MustCompile(`^` + words + `:` + words + `/[^@]+(@` + number + `\.` + number + `\.` + number + `(-` + parts + `)?(\+` + parts + `)?)?$`)
})

// checkLabel demands kebab case: words that are each in one case.
func checkLabel(label string) {
	const digits, lower, upper = "0123456789", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	for word := range strings.SplitSeq(label, "-") {
		if word == "" || label[0] <= '9' || strings.Trim(word, digits+lower) != "" && strings.Trim(word, digits+upper) != "" {
			failf("the name %.80q is not in kebab case", label)
		}
	}
}

func checkInterfaceName(name string) {
	if !interfaceName().MatchString(name) {
		failf("%.80q is not the name of an interface", name)
	}
	checkLabel(ShortName(name))
}

// ShortName is an interface's name without its package and version.
func ShortName(name string) string {
	name, _, _ = strings.Cut(name[strings.IndexByte(name, '/')+1:], "@")
	return name
}

// externName is the name of an import or export, with its attributes.
type externName struct {
	name, versionSuffix string
	implements          bool
}

func readExternName(r *reader) (n externName) {
	form := r.byte()
	if form > 2 {
		unknown("form of name", form)
	}
	if n.name = r.name(); form < 2 {
		return n
	}
	var seen [3]bool
	r.each(func() {
		code := r.byte()
		if code > 2 || seen[code] {
			unknown("or repeated attribute", code)
		}
		seen[code] = true
		if value := r.name(); code == 0 {
			checkInterfaceName(value)
		} else if code == 1 {
			n.versionSuffix = value
		}
	})
	n.implements = seen[0]
	return n
}

// A namespace is the imports, or the exports, of one scope.
type namespace struct {
	fields    []Field
	taken     map[string]bool
	resources map[string]*Type
	named     map[*Type]bool // the types that its functions may mention
}

func (ns *namespace) add(n externName, item Field) Field {
	item.Name = n.name
	key, isInterface := strings.ToLower(n.name), strings.Contains(n.name, ":")
	switch {
	case n.implements && (isInterface || item.sort != instanceSort):
		failf("%.80q cannot implement an interface", n.name)
	case isInterface:
		checkInterfaceName(n.name + n.versionSuffix)
		key = n.name
	case strings.HasPrefix(n.name, "["):
		key = ns.checkMember(item)
	default:
		checkLabel(n.name)
	}
	if ns.taken[key] {
		failf("the name %.80q is given twice", n.name)
	}
	put(&ns.taken, key, true)
	if item.sort == typeSort && item.Type.Kind == resourceKind {
		put(&ns.resources, n.name, item.Type)
	}
	ns.fields = append(ns.fields, item)
	return item
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// checkMember checks a resource's function, and returns what must be unique of its name.
func (ns *namespace) checkMember(item Field) (key string) {
	role, name, _ := strings.Cut(item.Name[1:], "]")
	if strings.HasPrefix(role, "async") {
		unsupported("async")
	}
	owner, member, _ := strings.Cut(name, ".")
	t, resource := item.Type, ns.resources[owner]
	fits := resource != nil && item.sort == funcSort
	switch key = name; role {
	case "constructor":
		made := t.Elem
		if made != nil && made.Kind == Result {
			made = made.Fields[0].Type
		}
		fits = fits && name == owner && made != nil && made.Kind == Own && made.Elem == resource
		key, member = item.Name, owner
	case "method":
		fits = fits && len(t.Fields) > 0 && t.Fields[0].Name == "self" && t.Fields[0].Type.Kind == Borrow && t.Fields[0].Type.Elem == resource
	default:
		fits = fits && role == "static"
	}
	if !fits {
		failf("%.80q is not such a function of such a resource", item.Name)
	}
	if checkLabel(member); role != "constructor" && strings.EqualFold(owner, member) {
		key = owner
	}
	return strings.ToLower(key)
}

// requireNames checks that an import or export mentions only records, variants and
// resources that have a name in the first namespace. Its own get one in all.
func (s *scope) requireNames(item Field, in ...*namespace) {
	var check func(Field)
	check = func(part Field) {
		switch s.spend(1); part.Type.Kind {
		case Record, Variant, Enum, Flags, resourceKind:
			if !in[0].named[part.Type] {
				failf("%.80q mentions a type that is neither imported nor exported", item.Name)
			}
		default:
			part.Type.eachPart(check)
		}
	}
	switch s.spend(1); item.Type.Kind {
	case componentKind, moduleKind:
	case instanceKind:
		item.Type.eachPart(func(export Field) { s.requireNames(export, in...) })
	default:
		item.Type.eachPart(check)
	}
	if item.sort == typeSort {
		for _, ns := range in {
			put(&ns.named, item.Type, true)
		}
		if id := item.Type.identity; id != nil && id.Name == "" {
			id.Name = item.Name
		}
	}
}
