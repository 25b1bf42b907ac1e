// Command patchoracle answers questions with the Go libraries that rollsafe reimplements.
//
// It reads one JSON question a line and writes one answer a line: {"answer": ...} or {"error": ...}.
// tools/patchcheck asks the questions and compares.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"reflect"

	objectmatcher "github.com/banzaicloud/k8s-objectmatcher/patch"
	jsonpatch "github.com/evanphx/json-patch"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

type question struct {
	Operation                          string
	APIVersion, Kind                   string
	Typed                              bool
	Original, Modified, Current, Patch json.RawMessage
	Value                              json.RawMessage
}

func main() {
	questions, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var q question
		if err := questions.Decode(&q); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		if err := answers.Encode(reply(q)); err != nil {
			log.Fatal(err)
		}
	}
}

// reply counts a panic as a refusal: the libraries panic on some malformed input.
func reply(q question) (result map[string]any) {
	defer func() {
		if problem := recover(); problem != nil {
			result = map[string]any{"error": fmt.Sprint(problem)}
		}
	}()
	return map[string]any{"answer": answer(q)}
}

func answer(q question) any {
	switch q.Operation {
	case "strategic-two-way":
		return raw(strategicpatch.CreateTwoWayMergePatch(q.Original, q.Modified, q.empty()))
	case "strategic-three-way":
		rules := must(strategicpatch.NewPatchMetaFromStruct(q.empty()))
		return raw(strategicpatch.CreateThreeWayMergePatch(q.Original, q.Modified, q.Current, rules, true))
	case "strategic-apply":
		return raw(strategicpatch.StrategicMergePatch(q.Current, q.Patch, q.empty()))
	case "merge-two-way":
		return raw(jsonpatch.CreateMergePatch(q.Original, q.Modified))
	case "merge-three-way":
		return raw(jsonmergepatch.CreateThreeWayJSONMergePatch(q.Original, q.Modified, q.Current))
	case "merge-apply":
		return raw(jsonpatch.MergePatch(q.Current, q.Patch))
	case "round-trip":
		return string(must(json.Marshal(q.decoded(q.Value))))
	case "json-text":
		var value any
		check(kubejson.Unmarshal(q.Value, &value))
		return string(must(json.Marshal(value)))
	case "quantity":
		var amount resource.Quantity
		check(json.Unmarshal(q.Value, &amount))
		return amount.String()
	case "fields":
		return describe(reflect.TypeOf(q.empty()), map[string][]string{})
	case "record":
		object := q.decoded(q.Value)
		check(objectmatcher.DefaultAnnotator.SetLastAppliedAnnotation(object))
		return string(must(objectmatcher.DefaultAnnotator.GetOriginalConfiguration(object)))
	case "objectmatcher":
		result := must(objectmatcher.DefaultPatchMaker.Calculate(q.decoded(q.Current), q.decoded(q.Modified)))
		return json.RawMessage(result.Patch)
	}
	log.Fatalf("unknown operation %q", q.Operation)
	return nil
}

func (q question) decoded(data []byte) runtime.Object {
	object := q.empty()
	check(kubejson.Unmarshal(data, object))
	return object
}

func raw(data []byte, err error) json.RawMessage {
	return must(data, err)
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
