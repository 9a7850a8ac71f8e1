// Package layers tests the directions in which the module's packages may import each other.
package layers
