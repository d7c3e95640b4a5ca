-- A little of what scripts do: split text, count words, sort, match, build trees and run closures.
local seed = 7
local function draw(limit)
  seed = (seed * 1103515245 + 12345) & 0x7fffffff
  return (seed >> 8) % limit + 1
end

local syllables = {"ka", "lo", "min", "tu", "res", "a", "vel", "or", "qui", "zen"}
local words = {}
for i = 1, 160 do
  local word = ""
  for _ = 1, draw(3) do word = word .. syllables[draw(#syllables)] end
  words[i] = draw(5) == 1 and word .. draw(99) or word
end
local text = table.concat(words, " ")

local counts, distinct = {}, {}
for word in text:gmatch("%a+") do
  if not counts[word] then distinct[#distinct + 1] = word end
  counts[word] = (counts[word] or 0) + 1
end
table.sort(distinct, function(a, b)
  if counts[a] ~= counts[b] then return counts[a] > counts[b] end
  return a < b
end)
local _, numbers = text:gsub("%d+", function(digits) return digits + 1 end)

local Node = {}
Node.__index = Node
function Node.new(key) return setmetatable({key = key}, Node) end
function Node:insert(key)
  local side = key < self.key and "left" or "right"
  if self[side] then self[side]:insert(key) else self[side] = Node.new(key) end
end
function Node:depth()
  return 1 + math.max(self.left and self.left:depth() or 0, self.right and self.right:depth() or 0)
end
local tree = Node.new(500)
for _ = 1, 70 do tree:insert(draw(1000)) end

local sum = 0
for i = 1, 12 do
  local source = ("local x = ... return x * %d + (x > %d and 1 or 2.5)"):format(i, draw(20))
  sum = sum + load(source)(draw(20))
end
collectgarbage()

print(#distinct, distinct[1], numbers, tree:depth(), sum)
