package main

import (
	"cmp"
	"encoding/json"
	"go/ast"
	"log"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

type reader struct {
	roots    map[string]string
	packages map[string]*source
	table    map[string]any
}

// A named type has an underlying type, or fields, or a kind that says how it encodes itself.
type typeEntry struct {
	Kind       string       `json:"kind,omitempty"`
	Underlying string       `json:"is,omitempty"`
	Atomic     bool         `json:"atomic,omitempty"`
	Fields     []fieldEntry `json:"fields,omitempty"`
}

// A field is [Go name, JSON tag, type], followed by its merge rules if it has any.
type fieldEntry []any

var kindsWithOwnEncoding = map[string]string{
	"resource.Quantity":  "quantity",
	"intstr.IntOrString": "intstr",
	"meta/v1.Time":       "time",
	"meta/v1.MicroTime":  "time",
}

func (r *reader) addKinds(pkg *source, minor int) {
	apiVersion := path.Join(pkg.group, path.Base(pkg.importPath))
	for _, kind := range pkg.registered {
		if decl := pkg.types[kind]; isObject(decl) && !isRemoved(decl, minor) {
			r.table[apiVersion+" "+kind] = r.named(decl)
		}
	}
}

func isObject(decl declaration) bool {
	structure, ok := decl.Type.(*ast.StructType)
	return ok && slices.ContainsFunc(structure.Fields.List, func(field *ast.Field) bool {
		return baseName(field.Type) == "ObjectMeta"
	})
}

func isRemoved(decl declaration, minor int) bool {
	release := decl.markers.last("k8s:prerelease-lifecycle-gen:removed")
	return release != "" && must(strconv.Atoi(strings.TrimPrefix(release, "1."))) <= minor
}

// reference spells a type as reflection does, except that versioned packages keep their group.
func (r *reader) reference(expression ast.Expr, within declaration) string {
	switch e := expression.(type) {
	case *ast.StarExpr:
		return "*" + r.reference(e.X, within)
	case *ast.ArrayType:
		return "[]" + r.reference(e.Elt, within)
	case *ast.MapType:
		return "map[" + r.reference(e.Key, within) + "]" + r.reference(e.Value, within)
	case *ast.SelectorExpr:
		return r.named(r.load(within.imports[e.X.(*ast.Ident).Name]).types[e.Sel.Name])
	case *ast.Ident:
		if decl, ok := within.pkg.types[e.Name]; ok {
			return r.named(decl)
		}
		if e.Name == "byte" {
			return "uint8"
		}
		return e.Name
	}
	log.Fatalf("%s uses a type of the unsupported form %T", within.Name, expression)
	return ""
}

func (r *reader) named(decl declaration) string {
	if decl.Assign.IsValid() {
		return r.reference(decl.Type, decl)
	}
	parent, qualifier := path.Split(decl.pkg.importPath)
	if strings.HasPrefix(qualifier, "v") {
		qualifier = path.Base(parent) + "/" + qualifier
	}
	key := qualifier + "." + decl.Name.Name
	if _, seen := r.table[key]; seen {
		return key
	}
	entry := &typeEntry{Atomic: atomicity(decl.markers) == "atomic"}
	r.table[key] = entry
	if decl.pkg.encodesItself[decl.Name.Name] {
		entry.Kind = cmp.Or(kindsWithOwnEncoding[key], "raw")
	} else if structure, ok := decl.Type.(*ast.StructType); ok {
		entry.Kind = "struct"
		for _, field := range structure.Fields.List {
			entry.Fields = append(entry.Fields, r.field(field, decl))
		}
	} else {
		entry.Underlying = r.reference(decl.Type, decl)
	}
	return key
}

func (r *reader) field(field *ast.Field, within declaration) fieldEntry {
	tag := reflect.StructTag(must(strconv.Unquote(field.Tag.Value)))
	goName := baseName(field.Type)
	name, options, _ := strings.Cut(tag.Get("json"), ",")
	if len(field.Names) > 0 {
		// Only an embedded field is inlined, which the table shows by an empty name.
		goName = field.Names[0].Name
		name = cmp.Or(name, goName)
	}
	entry := fieldEntry{goName, strings.TrimSuffix(name+","+options, ","), r.reference(field.Type, within)}
	if rules := mergeRules(tag, markersIn(field.Doc)); len(rules) > 0 {
		entry = append(entry, rules)
	}
	return entry
}

func mergeRules(tag reflect.StructTag, found markers) map[string]any {
	rules := map[string]any{}
	for name, value := range map[string]string{
		"mergeKey":  tag.Get("patchMergeKey"),
		"strategy":  tag.Get("patchStrategy"),
		"listType":  found.last("listType"),
		"listKeys":  strings.Join(found["listMapKey"], ","),
		"atomicity": atomicity(found),
	} {
		if value != "" {
			rules[name] = value
		}
	}
	// Defaults given as ref(CONSTANT) are left out: no list key has one.
	if value := []byte(found.last("default")); json.Valid(value) {
		rules["default"] = json.RawMessage(value)
	}
	return rules
}

func atomicity(found markers) string {
	return cmp.Or(found.last("structType"), found.last("mapType"))
}

func baseName(expression ast.Expr) string {
	switch e := expression.(type) {
	case *ast.SelectorExpr:
		return e.Sel.Name
	case *ast.Ident:
		return e.Name
	}
	return ""
}
