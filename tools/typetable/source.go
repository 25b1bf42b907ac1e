package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"log"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

// source is what one Go package declares.
type source struct {
	importPath    string
	group         string
	types         map[string]declaration
	registered    []string
	encodesItself map[string]bool
}

type declaration struct {
	*ast.TypeSpec
	pkg     *source
	imports map[string]string
	markers markers
}

// markers holds comment lines of the form "+name=value".
type markers map[string][]string

func (m markers) last(name string) string {
	if values := m[name]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

func markersIn(comments ...*ast.CommentGroup) markers {
	found := markers{}
	for _, comment := range comments {
		for text := range strings.Lines(comment.Text()) {
			if marker, ok := strings.CutPrefix(strings.TrimSpace(text), "+"); ok {
				name, value, _ := strings.Cut(marker, "=")
				found[name] = append(found[name], value)
			}
		}
	}
	return found
}

func (r *reader) load(importPath string) *source {
	if pkg, ok := r.packages[importPath]; ok {
		return pkg
	}
	pkg := &source{importPath: importPath, types: map[string]declaration{}, encodesItself: map[string]bool{}}
	r.packages[importPath] = pkg
	for _, name := range must(filepath.Glob(filepath.Join(r.folder(importPath), "*.go"))) {
		if !strings.HasSuffix(name, "_test.go") && !strings.Contains(filepath.Base(name), "generated") {
			pkg.read(must(parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)))
		}
	}
	return pkg
}

func (r *reader) folder(importPath string) string {
	for module, root := range r.roots {
		if rest, ok := strings.CutPrefix(importPath, module+"/"); ok {
			return filepath.Join(root, rest)
		}
	}
	log.Fatalf("no module holds %s", importPath)
	return ""
}

func (pkg *source) read(file *ast.File) {
	imports := map[string]string{}
	for _, spec := range file.Imports {
		importPath := must(strconv.Unquote(spec.Path.Value))
		if spec.Name != nil {
			imports[spec.Name.Name] = importPath
		} else {
			imports[path.Base(importPath)] = importPath
		}
	}
	previous := file.Name.End()
	for _, decl := range file.Decls {
		// A type's markers may stand in a block of their own, above its doc comment.
		var above []*ast.CommentGroup
		for _, comment := range file.Comments {
			if previous < comment.Pos() && comment.End() < decl.Pos() {
				above = append(above, comment)
			}
		}
		previous = decl.End()
		ast.Inspect(decl, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.TypeSpec:
				pkg.types[node.Name.Name] = declaration{node, pkg, imports, markersIn(above...)}
			case *ast.ValueSpec:
				if node.Names[0].Name == "GroupName" {
					pkg.group = must(strconv.Unquote(node.Values[0].(*ast.BasicLit).Value))
				}
			case *ast.FuncDecl:
				pkg.readFunction(node)
				return false
			}
			return true
		})
	}
}

func (pkg *source) readFunction(function *ast.FuncDecl) {
	switch function.Name.Name {
	case "MarshalJSON":
		receiver := function.Recv.List[0].Type
		if pointer, ok := receiver.(*ast.StarExpr); ok {
			receiver = pointer.X
		}
		pkg.encodesItself[receiver.(*ast.Ident).Name] = true
	case "addKnownTypes":
		ast.Inspect(function, func(node ast.Node) bool {
			if literal, ok := node.(*ast.CompositeLit); ok {
				if name, ok := literal.Type.(*ast.Ident); ok {
					pkg.registered = append(pkg.registered, name.Name)
				}
			}
			return true
		})
	}
}
