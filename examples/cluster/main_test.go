package main

import (
	"reflect"
	"strings"
	"testing"
)

func TestShardsGiveTheResultOfOneRun(t *testing.T) {
	parts, whole := t.TempDir(), t.TempDir()
	for index := range 3 {
		if _, err := load(parts); index > 0 && (err == nil || !strings.Contains(err.Error(), "shard 2")) {
			t.Errorf("with %d shards, got %v", index, err)
		}
		if err := run(index, 3, parts); err != nil {
			t.Fatal(err)
		}
	}
	if err := run(0, 1, whole); err != nil {
		t.Fatal(err)
	}
	got, err1 := load(parts)
	want, err2 := load(whole)
	if err1 != nil || err2 != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v, %v", got, err1, want, err2)
	}
	if err := merge(parts); err != nil {
		t.Error(err)
	}
}
