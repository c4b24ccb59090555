package work

import "testing"

func BenchmarkSimulate(b *testing.B) {
	for i := 0; i < b.N; i++ {
		sink = Simulate(sink)
	}
}

func BenchmarkMultiply(b *testing.B) {
	var matrix, product [16][16]float64
	for i := 0; i < 256; i++ {
		matrix[i/16][i%16] = float64(i) / 7
	}
	for i := 0; i < b.N; i++ {
		Multiply(&matrix, &product)
	}
}

func BenchmarkFormat(b *testing.B) {
	text := make([]byte, 0, 64)
	for i := 0; i < b.N; i++ {
		text = Format(text, 12345.678)
	}
}

func BenchmarkRecurse(b *testing.B) {
	for i := 0; i < b.N; i++ {
		sink += Recurse(14)
	}
}
