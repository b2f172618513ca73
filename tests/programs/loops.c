/* Twelve frames. Each case sets something up once and changes it in frame 8, so frames 6 to 9 show the same
   pictures a second time only if that change has been taken back. */
#include "cases.h"

#define EACH_FRAME for (int frame = 0; frame < 12; frame++)
#define CHANGES (frame == 8)

static void set_color(Color color) { glColor4ubv((GLubyte *)&color); }

static void show(void) {
    clear_to(0);
    cover();
    pixel(1, 1);
    REQUIRE(glGetError() == GL_NO_ERROR);
    swap();
}

/* Colours and then positions. */
static GLuint colored_cover(void) {
    struct { Color colors[3]; float corners[6]; } data;
    fill(data.colors, 3, new_color());
    memcpy(data.corners, COVER, sizeof COVER);
    GLuint buffer = new_buffer(GL_ARRAY_BUFFER, sizeof data, &data);
    glColorPointer(4, GL_UNSIGNED_BYTE, 0, OFFSET(0));
    glVertexPointer(2, GL_FLOAT, 0, OFFSET(12));
    glEnableClientState(GL_COLOR_ARRAY);
    glEnableClientState(GL_VERTEX_ARRAY);
    return buffer;
}

static void show_arrays(void) {
    clear_to(0);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    pixel(1, 1);
    REQUIRE(glGetError() == GL_NO_ERROR);
    swap();
}

static GLuint use_tinted_program(void) {
    GLuint program = link_program(attach_shaders("void main() { gl_Position = gl_Vertex; }",
        "uniform vec4 tint, flash; void main() { gl_FragColor = tint + flash; }"));
    glUseProgram(program);
    glUniform4f(glGetUniformLocation(program, "tint"), channel(new_color(), 0), .2f, .3f, 1);
    return program;
}

CASE(settings_are_put_back) {
    open_gl();
    set_color(new_color());
    EACH_FRAME {
        if (CHANGES) set_color(new_color());
        show();
    }
}

CASE(settings_that_the_range_is_first_to_change_are_reset) {
    open_gl();
    glActiveTexture(GL_TEXTURE1);
    new_texture(GL_TEXTURE_2D);
    paint_texture(new_color());
    glActiveTexture(GL_TEXTURE0);
    EACH_FRAME {
        if (CHANGES) {
            glActiveTexture(GL_TEXTURE1);
            glEnable(GL_TEXTURE_2D);
            glColorMask(1, 0, 1, 1);
        }
        show();
    }
}

CASE(stacks_get_their_depth_and_contents_back) {
    open_gl();
    set_color(new_color());
    glPushAttrib(GL_CURRENT_BIT);
    set_color(new_color());
    glTranslatef(.5f, 0, 0);
    EACH_FRAME {
        if (CHANGES) glPopAttrib();
        glPushMatrix();
        glTranslatef(0, .1f, 0);
        show();
    }
}

CASE(arrays_that_were_set_above_a_push_outlive_its_pop) {
    static const float corners[] = {-1, -1, 1, -1, 0, 1};
    open_gl();
    glPushClientAttrib(GL_CLIENT_ALL_ATTRIB_BITS);
    glEnableClientState(GL_VERTEX_ARRAY);
    EACH_FRAME {
        clear_to(new_color());
        glVertexPointer(2, GL_FLOAT, 0, corners);
        glDrawArrays(GL_TRIANGLES, 0, 3);
        pixel(1, 1);
        swap();
    }
}

CASE(uniforms_are_put_back_or_zeroed) {
    open_gl();
    GLuint program = use_tinted_program();
    EACH_FRAME {
        if (CHANGES) {
            glUniform4f(glGetUniformLocation(program, "tint"), 0, 0, 0, 1);
            glUniform4f(glGetUniformLocation(program, "flash"), 0, .5f, 0, 0);
        }
        show();
    }
}

CASE(buffer_contents_are_put_back) {
    open_gl();
    colored_cover();
    glBufferSubData(GL_ARRAY_BUFFER, 4, 4, (Color[]){new_color()});
    EACH_FRAME {
        if (CHANGES) glBufferSubData(GL_ARRAY_BUFFER, 0, 8, (Color[]){new_color(), new_color()});
        show_arrays();
    }
}

CASE(a_buffer_is_written_through_the_mapping_that_it_still_has) {
    const GLbitfield access = GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
    open_gl();
    colored_cover();
    new_buffer(GL_ARRAY_BUFFER, 0, NULL);
    glBufferStorage(GL_ARRAY_BUFFER, 4096, NULL, access);
    glColorPointer(4, GL_UNSIGNED_BYTE, 0, NULL);
    Color *colors = glMapBufferRange(GL_ARRAY_BUFFER, 0, 4096, access);
    fill(colors, 3, new_color());
    EACH_FRAME {
        if (CHANGES) fill(colors, 3, new_color());
        show_arrays();
    }
}

CASE(a_mapping_outlives_the_earlier_ones_that_are_repeated) {
    const GLbitfield access = GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
    open_gl();
    colored_cover();
    new_buffer(GL_ARRAY_BUFFER, 0, NULL);
    glBufferStorage(GL_ARRAY_BUFFER, 4096, NULL, access);
    glColorPointer(4, GL_UNSIGNED_BYTE, 0, NULL);
    fill(glMapBufferRange(GL_ARRAY_BUFFER, 0, 4, access), 1, new_color());
    glUnmapBuffer(GL_ARRAY_BUFFER);
    Color *colors = glMapBufferRange(GL_ARRAY_BUFFER, 4, 4092, access);
    fill(colors, 2, new_color());
    EACH_FRAME {
        if (CHANGES) fill(colors, 100, new_color());
        show_arrays();
    }
}

CASE(texels_come_back_from_a_deleted_buffer_whose_name_is_in_use_again) {
    const GLuint name = 77;
    open_gl();
    glEnable(GL_TEXTURE_2D);
    new_texture(GL_TEXTURE_2D);
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, name);
    glBufferData(GL_PIXEL_UNPACK_BUFFER, 4, (Color[]){new_color()}, GL_STATIC_DRAW);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 1, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    glDeleteBuffers(1, &name);
    glBindBuffer(GL_ARRAY_BUFFER, name);
    glBufferData(GL_ARRAY_BUFFER, sizeof COVER, COVER, GL_STATIC_DRAW);
    glVertexPointer(2, GL_FLOAT, 0, NULL);
    glEnableClientState(GL_VERTEX_ARRAY);
    EACH_FRAME {
        if (CHANGES) glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, (Color[]){new_color()});
        show_arrays();
    }
}

CASE(a_deleted_buffer_is_made_again_and_its_vertex_array_points_at_it) {
    GLuint arrays;
    open_gl();
    glGenVertexArrays(1, &arrays);
    glBindVertexArray(arrays);
    GLuint buffer = colored_cover();
    EACH_FRAME {
        if (CHANGES) glDeleteBuffers(1, &buffer), colored_cover();
        show_arrays();
    }
}

CASE(a_deleted_program_is_made_again) {
    open_gl();
    GLuint program = use_tinted_program();
    EACH_FRAME {
        if (CHANGES) glUseProgram(0), glDeleteProgram(program), use_tinted_program();
        show();
    }
}

static GLuint new_shader(GLenum stage, const char *source) {
    GLuint shader = glCreateShader(stage);
    glShaderSource(shader, 1, &source, NULL);
    glCompileShader(shader);
    return shader;
}

static GLuint plain_vertex_shader(void) {
    return new_shader(GL_VERTEX_SHADER, "void main() { gl_Position = gl_Vertex; }");
}

static const char *const RED = "void main() { gl_FragColor = vec4(1, 0, 0, 1); }";
static const char *const GREEN = "void main() { gl_FragColor = vec4(0, 1, 0, 1); }";

static GLuint use_shaders(GLuint vertex, GLuint fragment) {
    GLuint program = glCreateProgram();
    glAttachShader(program, vertex), glAttachShader(program, fragment);
    glUseProgram(link_program(program));
    return program;
}

CASE(a_shader_that_the_range_attaches_is_not_attached_twice) {
    open_gl();
    GLuint program = use_shaders(plain_vertex_shader(), new_shader(GL_FRAGMENT_SHADER, RED));
    EACH_FRAME {
        if (CHANGES) glAttachShader(program, new_shader(GL_FRAGMENT_SHADER, "void spare() {}")), link_program(program);
        show();
    }
}

CASE(a_shader_that_the_range_replaces_is_attached_again) {
    open_gl();
    GLuint red = new_shader(GL_FRAGMENT_SHADER, RED), green = new_shader(GL_FRAGMENT_SHADER, GREEN);
    GLuint program = use_shaders(plain_vertex_shader(), red);
    EACH_FRAME {
        if (CHANGES) glDetachShader(program, red), glAttachShader(program, green), link_program(program);
        show();
    }
}

CASE(a_program_whose_shaders_were_deleted_is_linked_again) {
    open_gl();
    GLuint vertex = plain_vertex_shader();
    GLuint fragment = new_shader(GL_FRAGMENT_SHADER, "uniform vec4 tint; void main() { gl_FragColor = tint; }");
    GLuint program = use_shaders(vertex, fragment);
    glDeleteShader(vertex), glDeleteShader(fragment);
    glUniform4f(glGetUniformLocation(program, "tint"), 0, 0, 1, 1);
    EACH_FRAME {
        if (CHANGES) link_program(program);
        show();
    }
}

CASE(a_program_outlasts_the_shaders_that_the_range_deletes) {
    open_gl();
    GLuint vertex = plain_vertex_shader(), fragment = new_shader(GL_FRAGMENT_SHADER, RED);
    GLuint program = use_shaders(vertex, fragment);
    EACH_FRAME {
        if (CHANGES) glDetachShader(program, vertex), glDeleteShader(vertex), glDeleteShader(fragment);
        show();
    }
}

CASE(a_reloaded_shader_gets_its_old_source_back) {
    open_gl();
    GLuint fragment = new_shader(GL_FRAGMENT_SHADER, RED), program = use_shaders(plain_vertex_shader(), fragment);
    EACH_FRAME {
        if (CHANGES) glShaderSource(fragment, 1, &GREEN, NULL), glCompileShader(fragment), link_program(program);
        show();
    }
}

CASE(locations_that_the_range_binds_are_unbound) {
    open_gl();
    GLuint program = attach_shaders(
        "#version 130\nin vec4 paint; out vec4 color; void main() { gl_Position = gl_Vertex; color = paint; }",
        "#version 130\nin vec4 color; out vec4 first, second; void main() { first = color; second = color.bgra; }");
    glUseProgram(link_program(program));
    for (int index = 1; index < 8; index++) glVertexAttrib4f(index, index / 8.f, .5f, 0, 1);
    EACH_FRAME {
        if (CHANGES) {
            glBindAttribLocation(program, 7, "paint");
            glBindFragDataLocation(program, 0, "second"), glBindFragDataLocation(program, 1, "first");
            link_program(program);
        }
        show();
    }
}

CASE(a_pipeline_gets_the_program_that_is_built_again) {
    GLuint pipeline;
    open_gl();
    GLuint red = new_shader(GL_FRAGMENT_SHADER, RED), program = glCreateProgram();
    glProgramParameteri(program, GL_PROGRAM_SEPARABLE, GL_TRUE);
    glAttachShader(program, plain_vertex_shader()), glAttachShader(program, red);
    glGenProgramPipelines(1, &pipeline);
    glBindProgramPipeline(pipeline);
    glUseProgramStages(pipeline, GL_ALL_SHADER_BITS, link_program(program));
    EACH_FRAME {
        if (CHANGES) {
            glDetachShader(program, red), glAttachShader(program, new_shader(GL_FRAGMENT_SHADER, GREEN));
            glUseProgramStages(pipeline, GL_ALL_SHADER_BITS, link_program(program));
        }
        show();
    }
}

CASE(a_block_gets_its_old_binding_back) {
    open_gl();
    GLuint program = use_shaders(plain_vertex_shader(), new_shader(GL_FRAGMENT_SHADER,
        "#version 150 compatibility\nuniform Paint { vec4 tint; }; void main() { gl_FragColor = tint; }"));
    for (int index = 1; index < 3; index++)
        glBindBufferBase(GL_UNIFORM_BUFFER, index, new_buffer(GL_UNIFORM_BUFFER, 16, (float[]){index / 2.f, 0, 1, 1}));
    glUniformBlockBinding(program, 0, 1);
    EACH_FRAME {
        if (CHANGES) glUniformBlockBinding(program, 0, 2);
        show();
    }
}

static void compile_color(GLuint list) {
    glNewList(list, GL_COMPILE);
    set_color(new_color());
    glEndList();
}

CASE(replaced_and_deleted_lists_are_compiled_again) {
    open_gl();
    GLuint lists = glGenLists(3);
    for (int list = 0; list < 3; list++) compile_color(lists + list);
    EACH_FRAME {
        if (CHANGES) compile_color(lists), glDeleteLists(lists + 1, 2);
        glCallList(lists + frame % 2 * 2);
        show();
    }
}

CASE(the_pixels_of_the_frame_before_are_drawn_again) {
    open_gl();
    new_texture(GL_TEXTURE_2D);
    paint_texture(new_color());
    EACH_FRAME {
        glEnable(GL_TEXTURE_2D);
        show();
        clear_to(new_color());
        glCopyTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 0, 0, 1, 1);
    }
}
