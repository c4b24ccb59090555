package work

import (
	"bytes"
	"sort"
	"strings"
	"testing"
)

var (
	sink  uint64 = 1
	chain *Link
	index []uint32
)

func BenchmarkChecksum(b *testing.B) {
	state := sink
	for i := 0; i < b.N; i++ {
		state = Checksum(state)
	}
	sink = state
}

func BenchmarkParse(b *testing.B) {
	line := strings.Repeat("7,1024,33,918273,", 20)
	b.ResetTimer()
	for i := 0; i < b.N; i++ {
		sink += Parse(line)
	}
}

func BenchmarkAllocate(b *testing.B) {
	for i := 0; i < b.N; i++ {
		chain = Allocate()
	}
}

func BenchmarkDerive(b *testing.B) {
	for i := 0; i < b.N; i++ {
		sink = Derive(sink)
	}
}

func BenchmarkPoll(b *testing.B) {
	for i := 0; i < b.N; i++ {
		Poll()
	}
}

func BenchmarkLookup(b *testing.B) {
	if index == nil {
		index = BuildIndex()
	}
	var key uint32
	b.ResetTimer()
	for i := 0; i < b.N; i++ {
		key = Lookup(index, key)
	}
	sink += uint64(key)
}

func BenchmarkSort(b *testing.B) {
	numbers, scratch := make([]int, 200), make(sort.IntSlice, 200)
	for i := range numbers {
		numbers[i] = i * 7919 % 257
	}
	b.ResetTimer()
	for i := 0; i < b.N; i++ {
		Sort(numbers, &scratch)
	}
}

func BenchmarkCopy(b *testing.B) {
	source, target := bytes.Repeat([]byte("x"), 131072), bytes.Repeat([]byte("y"), 131072)
	b.ResetTimer()
	for i := 0; i < b.N; i++ {
		Copy(source, target)
	}
}
