// Package work is the code under test. Each function takes time in proportion to its constant.
package work

import (
	"sort"
	"strconv"
	"sync"
	"time"
)

const CHECKSUM_WORK = 60
const PARSE_WORK = 40
const ALLOCATE_WORK = 200
const DERIVE_WORK = 2000000
const POLL_WORK = 20
const LOOKUP_WORK = 2000
const SORT_WORK = 20
const COPY_WORK = 100
const SIMULATE_WORK = 1000000000
const MULTIPLY_WORK = 20
const FORMAT_WORK = 200
const RECURSE_WORK = 20

// Each step needs the one before, so no processor overlaps them.
//
//go:noinline
func mix(state uint64, steps int) uint64 {
	for i := 0; i < steps; i++ {
		state = (state ^ state>>29) * 0x9e3779b97f4a7c15
	}
	return state
}

func Checksum(state uint64) uint64 { return mix(state, CHECKSUM_WORK) }

func Parse(line string) (total uint64) {
	for i := 0; i < PARSE_WORK; i++ {
		var field uint64
		for _, letter := range line {
			if letter == ',' {
				total, field = total+field, 0
			} else {
				field = 10*field + uint64(letter-'0')
			}
		}
	}
	return total
}

type Link struct {
	next    *Link
	payload [5]uint64
}

func Allocate() (chain *Link) {
	for i := 0; i < ALLOCATE_WORK; i++ {
		chain = &Link{next: chain}
	}
	return chain
}

func Derive(state uint64) uint64 {
	var keys [2]uint64
	var group sync.WaitGroup
	for i := range keys {
		group.Add(1)
		go func(i int) {
			defer group.Done()
			keys[i] = mix(state+uint64(i), DERIVE_WORK)
		}(i)
	}
	group.Wait()
	return keys[0] ^ keys[1]
}

func Poll() {
	for i := 0; i < POLL_WORK; i++ {
		time.Sleep(200 * time.Microsecond)
	}
}

// BuildIndex returns one cycle through all its places.
func BuildIndex() []uint32 {
	index, state := make([]uint32, 4096), uint64(1)
	for i := range index {
		index[i] = uint32(i)
	}
	for i := len(index) - 1; i > 0; i-- {
		state = mix(state, 20000)
		other := state % uint64(i)
		index[i], index[other] = index[other], index[i]
	}
	return index
}

func Lookup(index []uint32, key uint32) uint32 {
	for i := 0; i < LOOKUP_WORK; i++ {
		key = index[key]
	}
	return key
}

func Sort(numbers []int, scratch *sort.IntSlice) {
	for i := 0; i < SORT_WORK; i++ {
		copy(*scratch, numbers)
		sort.Sort(scratch)
	}
}

func Copy(source, target []byte) {
	for i := 0; i < COPY_WORK; i++ {
		copy(target, source)
	}
}

func Simulate(state uint64) uint64 { return mix(state, SIMULATE_WORK) }

func Multiply(matrix, product *[16][16]float64) {
	for i := 0; i < MULTIPLY_WORK; i++ {
		for row := range matrix {
			for column := range matrix {
				sum := 0.0
				for k := range matrix {
					sum += matrix[row][k] * matrix[k][column]
				}
				product[row][column] = sum
			}
		}
	}
}

func Format(text []byte, price float64) []byte {
	for i := 0; i < FORMAT_WORK; i++ {
		text = strconv.AppendFloat(text[:0], price, 'f', 2, 64)
	}
	return text
}

func Recurse(stairs int) (total uint64) {
	for i := 0; i < RECURSE_WORK; i++ {
		total += paths(stairs)
	}
	return total
}

func paths(stairs int) uint64 {
	if stairs < 2 {
		return 1
	}
	return paths(stairs-1) + paths(stairs-2)
}
