package activity

import "testing"

func pathsOf(files ...string) Paths {
	paths := Paths{}
	for _, file := range files {
		paths.Add(CleanPath(file))
	}
	return paths
}

func TestOneFileHasManySpellings(t *testing.T) {
	paths := pathsOf(`C:\shop\cart\types.go`)
	for file, want := range map[string]bool{
		"types.go": true, "./cart/types.go": true, "../cart/types.go": true, "C:/shop/cart/types.go": true,
		"art/types.go": false, "order/types.go": false, "cart/mytypes.go": false,
	} {
		if got := paths.HasAny([]string{CleanPath(file)}); got != want {
			t.Errorf("%s: %v, want %v", file, got, want)
		}
	}
}

func TestFilesOfOneNameAreToldApart(t *testing.T) {
	paths := pathsOf("/shop/cart/types.go", "cart/types.go", "/shop/old/order/types.go", "/shop/new/order/types.go", "/shop/main.go")
	for file, want := range map[string]string{
		"/shop/main.go": "main.go", "/shop/cart/types.go": "cart/types.go", "/shop/new/order/types.go": "new/order/types.go",
	} {
		if got := paths.Shortest(file); got != want {
			t.Errorf("%s is shown as %s, want %s", file, got, want)
		}
	}
}
