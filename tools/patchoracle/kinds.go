package main

import (
	"encoding/json"
	"log"
	"reflect"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var scheme = runtime.NewScheme()

func init() {
	groups := runtime.NewSchemeBuilder(
		admissionregistrationv1.AddToScheme,
		appsv1.AddToScheme,
		autoscalingv2.AddToScheme,
		batchv1.AddToScheme,
		corev1.AddToScheme,
		networkingv1.AddToScheme,
		policyv1.AddToScheme,
		rbacv1.AddToScheme,
	)
	check(groups.AddToScheme(scheme))
}

// empty gives a zero value of the Go type that the question is about.
func (q question) empty() runtime.Object {
	if !q.Typed {
		return &unstructured.Unstructured{}
	}
	object, err := scheme.New(schema.FromAPIVersionAndKind(q.APIVersion, q.Kind))
	if err != nil {
		log.Fatal(err)
	}
	return object
}

// describe lists the fields of every struct that a type reaches, as reflection sees them.
func describe(t reflect.Type, structs map[string][]string) map[string][]string {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return describe(t.Elem(), structs)
	case reflect.Struct:
		_, seen := structs[t.String()]
		if seen || reflect.PointerTo(t).Implements(reflect.TypeFor[json.Marshaler]()) {
			break
		}
		structs[t.String()] = []string{}
		for field := range t.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			words := []string{field.Name, name, field.Type.String(), field.Tag.Get("patchMergeKey"), field.Tag.Get("patchStrategy")}
			structs[t.String()] = append(structs[t.String()], strings.Join(words, " "))
			describe(field.Type, structs)
		}
	}
	return structs
}
