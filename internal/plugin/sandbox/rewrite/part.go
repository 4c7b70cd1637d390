package rewrite

// Part says how a core module is linked within a component.
type Part struct {
	// Link gives the new names of an import, and whether the host serves it.
	Link func(index int) (module, name string, host bool)
	// Tables is how many the whole component has. They share one limit.
	Tables int
}

// RewritePart is Rewrite for a module of a component, which may also use extended
// constant expressions: modules that share a memory compute their addresses so.
func (m *Module) RewritePart(part Part) (Output, error) {
	w := &rewriter{Module: m, out: m.sections, tables: part.Tables, extended: true}
	linked := *m
	linked.Imports = make([]Import, len(m.Imports))
	for i, imp := range m.Imports {
		var host bool
		imp.Module, imp.Name, host = part.Link(i)
		if linked.Imports[i] = imp; imp.Signature != nil {
			w.cheap = append(w.cheap, !host)
		}
	}
	w.Module = &linked
	return w.rewrite(func(imp Import) string { return imp.Module })
}

// costOf is what a call of an imported function takes off the countdown. Another
// module of the component counts its own work.
func (w *rewriter) costOf(function int) int64 {
	if function < len(w.cheap) && w.cheap[function] {
		return 1
	}
	return importCost
}

// DefinesMemory reports whether MinMemory is the module's own, and not imported.
func (m *Module) DefinesMemory() bool { return m.entries(sectionMemory) > 0 }
