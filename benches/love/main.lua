-- Tiles that take turns among several textures, so that each is a draw from LÖVE's persistently mapped buffers.
-- Prints the frames a second.
local TILES, TEXTURES, WARM_UP, FRAMES = 800, 5, 10, 70
local textures, frame, start = {}, 0, nil

function love.load()
  love.window.setMode(640, 480, { vsync = 0 })
  for number = 1, TEXTURES do
    local texels = love.image.newImageData(16, 16)
    texels:mapPixel(function(x, y) return number / TEXTURES, x / 16, y / 16, (x + y) % 2 end)
    textures[number] = love.graphics.newImage(texels)
  end
end

function love.draw()
  frame = frame + 1
  if frame == WARM_UP then start = love.timer.getTime() end
  for tile = 1, TILES do
    local angle, radius = tile * 2.4 + frame / 50, 8 * math.sqrt(tile)
    love.graphics.draw(textures[tile % TEXTURES + 1], 312 + radius * math.cos(angle), 232 + radius * math.sin(angle))
  end
  if frame == FRAMES then
    print("fps " .. (FRAMES - WARM_UP) / (love.timer.getTime() - start))
    love.event.quit()
  end
end
