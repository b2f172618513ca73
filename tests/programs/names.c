/* Objects, locations and indices, which another driver would number differently. */
#include "cases.h"

#define VERTEX "#version 430 compatibility\nvoid main() { gl_Position = gl_Vertex; }"
#define FRAGMENT(text) "#version 430\nout vec4 result;" text

static void check_textures(const GLuint *names, const Color *colors, int count) {
    glEnable(GL_TEXTURE_2D);
    for (int at = 0; at < count; at++) {
        glBindTexture(GL_TEXTURE_2D, names[at]);
        cover();
        SHOWS(colors[at]);
    }
}

CASE(made_up_and_huge_names_work) {
    const GLuint names[] = {7, 0x7fffffff, 0xfffffff0};
    Color colors[3];
    open_gl();
    for (int at = 0; at < 3; at++) {
        colors[at] = new_color();
        glBindBuffer(GL_PIXEL_UNPACK_BUFFER, names[at]);
        glBufferData(GL_PIXEL_UNPACK_BUFFER, 4, &colors[at], GL_STATIC_DRAW);
        bind_texture(GL_TEXTURE_2D, names[at]);
        glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 1, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
        glNewList(names[at], GL_COMPILE);
        glBindTexture(GL_TEXTURE_2D, names[at]);
        glEndList();
    }
    check_textures(names, colors, 3);
    glCallList(names[1]);
    cover();
    SHOWS(colors[1]);
}

/* The test renames 100 to 1, which is what the replaying driver has given the first texture. */
CASE(generated_and_made_up) {
    GLuint names[4];
    Color colors[4];
    open_gl();
    for (int at = 0; at < 4; at++) {
        names[at] = at == 1 ? bind_texture(GL_TEXTURE_2D, 100) : new_texture(GL_TEXTURE_2D);
        colors[at] = paint_texture(new_color());
    }
    check_textures(names, colors, 4);
}

CASE(a_deleted_name_can_be_used_again) {
    open_gl();
    GLuint names[] = {new_texture(GL_TEXTURE_2D), 0};
    for (int round = 0; round < 3; round++) {
        glDeleteTextures(2, names);
        REQUIRE(!glIsTexture(names[0]));
        bind_texture(GL_TEXTURE_2D, names[0]);
        Color colors[2] = {paint_texture(new_color())};
        names[1] = new_texture(GL_TEXTURE_2D);
        colors[1] = paint_texture(new_color());
        check_textures(names, colors, 2);
    }
}

CASE(every_class_of_object) {
    GLuint framebuffer, renderbuffer, sampler, array, query, pipeline;
    open_gl();
    GLuint source = new_texture(GL_TEXTURE_2D);
    Color color = paint_texture(new_color());
    GLuint copy = new_texture(GL_TEXTURE_2D);
    paint_texture(0);
    glCopyImageSubData(source, GL_TEXTURE_2D, 0, 0, 0, 0, copy, GL_TEXTURE_2D, 0, 0, 0, 0, 1, 1, 1);
    glGenSamplers(1, &sampler);
    glSamplerParameteri(sampler, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_BORDER);
    glBindSamplers(1, 1, &sampler);
    glBindTextureUnit(1, copy);
    glGenRenderbuffers(1, &renderbuffer);
    glBindRenderbuffer(GL_RENDERBUFFER, renderbuffer);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, SIDE, SIDE);
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, renderbuffer);
    glGenVertexArrays(1, &array);
    glBindVertexArray(array);
    new_buffer(GL_ARRAY_BUFFER, sizeof COVER, COVER);
    glVertexPointer(2, GL_FLOAT, 0, NULL);
    glEnableClientState(GL_VERTEX_ARRAY);
    const char *text = FRAGMENT("uniform sampler2D image; void main() {"
                                "result = texture(image, vec2(.5)) + texture(image, vec2(9, .5)); }");
    GLuint program = glCreateShaderProgramv(GL_FRAGMENT_SHADER, 1, &text);
    glGenProgramPipelines(1, &pipeline);
    glBindProgramPipeline(pipeline);
    glUseProgramStages(pipeline, GL_FRAGMENT_SHADER_BIT, program);
    glActiveShaderProgram(pipeline, program);
    glUniform1i(glGetUniformLocation(program, "image"), 1);
    glGenQueries(1, &query);
    glBeginQuery(GL_SAMPLES_PASSED, query);
    glEndQuery(GL_SAMPLES_PASSED);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    glBeginConditionalRender(query, GL_QUERY_WAIT);
    glClear(GL_COLOR_BUFFER_BIT);
    glEndConditionalRender();
    glBlitNamedFramebuffer(framebuffer, 0, 0, 0, SIDE, SIDE, 0, 0, SIDE, SIDE, GL_COLOR_BUFFER_BIT, GL_NEAREST);
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
    SHOWS(color);
}

static Color set_color(GLint location, Color color) {
    glUniform4f(location, channel(color, 0), channel(color, 1), channel(color, 2), 1);
    return color;
}

CASE(uniforms) {
    open_gl();
    GLuint first = link_program(attach_shaders(VERTEX, FRAGMENT(
        "struct Light { float unused; vec4 colors[2]; }; uniform Light lights[2]; uniform vec4 palette[4];"
        "uniform int pick; void main() { result = pick < 4 ? palette[pick] : lights[pick - 4].colors[1]; }")));
    GLuint second = link_program(attach_shaders(VERTEX, FRAGMENT("uniform vec4 tint; void main() { result = tint; }")));
    glUseProgram(first);
    for (int pick = 0; pick < 5; pick++) {
        /* The program never asks for the locations of these elements. */
        GLint element = pick < 4 ? glGetUniformLocation(first, "palette") + pick
                                 : glGetUniformLocation(first, "lights[0].colors") + 1;
        Color color = set_color(element, new_color());
        glUniform1i(glGetUniformLocation(first, "pick"), pick);
        set_color(glGetUniformLocation(first, "absent"), 0);
        cover();
        SHOWS(color);
    }
    glProgramUniform4f(second, glGetUniformLocation(second, "tint"), 1, 0, 1, 1);
    glUseProgram(second);
    /* It lives on while it is in use. */
    glDeleteProgram(second);
    cover();
    SHOWS(0xffff00ff);
}

CASE(refused_program) {
    open_gl();
    GLuint program = link_program(attach_shaders(VERTEX,
        FRAGMENT("uniform vec4 tint; void main() { result = tint; }")));
    glUseProgram(program);
    /* It is not linked, so the first stays in use. */
    glUseProgram(glCreateProgram());
    REQUIRE(glGetError() == GL_INVALID_OPERATION);
    Color color = set_color(glGetUniformLocation(program, "tint"), new_color());
    cover();
    SHOWS(color);
}

CASE(blocks) {
    open_gl();
    GLuint program = link_program(attach_shaders(VERTEX, FRAGMENT(
        "uniform A { uint a; }; uniform B { uint b; }; buffer C { uint c; }; buffer D { uint d; };"
        "void main() { result = vec4(a - b, c - d, 0, 255) / 255.; }")));
    const char *names[] = {"A", "B", "C", "D"};
    const GLuint values[][4] = {{0x50}, {0x10}, {0x90}, {0x20}};
    for (int at = 0; at < 4; at++) {
        GLenum target = at < 2 ? GL_UNIFORM_BUFFER : GL_SHADER_STORAGE_BUFFER;
        glBindBufferBase(target, at + 1, new_buffer(target, 16, values[at]));
        if (at < 2) glUniformBlockBinding(program, glGetUniformBlockIndex(program, names[at]), at + 1);
        else glShaderStorageBlockBinding(program,
            glGetProgramResourceIndex(program, GL_SHADER_STORAGE_BLOCK, names[at]), at + 1);
    }
    glUseProgram(program);
    cover();
    SHOWS(0xff007040);
}

CASE(sync_objects_are_not_the_recorded_pointers) {
    open_gl();
    for (int frame = 0; frame < 3; frame++) {
        Color color = clear_to(new_color());
        GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
        GLint status = GL_UNSIGNALED;
        glObjectPtrLabel(fence, -1, "fence");
        glWaitSync(fence, 0, GL_TIMEOUT_IGNORED);
        REQUIRE(glClientWaitSync(fence, GL_SYNC_FLUSH_COMMANDS_BIT, 0) != GL_WAIT_FAILED);
        while (status != GL_SIGNALED) glGetSynciv(fence, GL_SYNC_STATUS, 1, NULL, &status);
        glDeleteSync(fence);
        REQUIRE(!glIsSync(fence) && !glIsSync(OFFSET(0x1234)));
        SHOWS(color);
    }
}

/* Loads its program from the file `cache`, which it first fills if the driver will not have it. */
CASE(cached_binary) {
    static struct { GLenum format; GLsizei length; char bytes[1 << 16]; } cache;
    GLint linked = 0;
    open_gl();
    GLuint program = glCreateProgram();
    FILE *file = fopen("cache", "r");
    if (file && fread(&cache, sizeof cache, 1, file)) {
        glProgramBinary(program, cache.format, cache.bytes, cache.length);
        glGetProgramiv(program, GL_LINK_STATUS, &linked);
    }
    if (!linked) {
        GLuint built = link_program(attach_shaders(VERTEX,
            FRAGMENT("uniform vec4 tint; void main() { result = tint; }")));
        glGetProgramBinary(built, sizeof cache.bytes, &cache.length, &cache.format, cache.bytes);
        REQUIRE(cache.length > 0 && (file = fopen("cache", "w")) && fwrite(&cache, sizeof cache, 1, file));
        glDeleteProgram(built);
        glProgramBinary(program, cache.format, guarded_copy(cache.bytes, cache.length), cache.length);
    }
    glUseProgram(program);
    Color color = set_color(glGetUniformLocation(program, "tint"), new_color());
    cover();
    SHOWS(color);
}
